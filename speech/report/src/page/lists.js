// The corpus at a glance, and the lists beside the viewer.

/** Rows added each time a list is scrolled to its end. */
const BATCH = 100;

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const seconds = (rows) => rows.reduce((sum, row) => sum + row.end - row.start, 0);

function speakerSummaries() {
  const groups = new Map();
  for (const row of index.rows) (groups.get(row.speaker) ?? groups.set(row.speaker, []).get(row.speaker)).push(row);
  const summaries = [...groups].map(([name, rows]) => {
    const known = rows.filter((row) => row.confidence !== null);
    return {
      name,
      rows,
      confidence: known.length ? known.reduce((sum, row) => sum + row.confidence, 0) / known.length : null,
    };
  });
  return summaries.sort((a, b) => a.confidence - b.confidence);
}

function badge(confidence) {
  const made = element("span", { className: "badge" }, confidence?.toFixed(2) ?? "–");
  made.style.background = tint(confidence);
  return made;
}

function listRow(label, right, detail, onclick) {
  const parts = [
    element("span", { className: "label" }, label),
    right,
    element("span", { className: "detail" }, ...detail),
  ];
  return element(onclick ? "button" : "div", { className: "row", onclick }, ...parts);
}

/** Those with the word itself if there are any, else those that contain it. */
function utterancesWith(word) {
  const whole = index.rows.filter((row) => ` ${row.text} `.toLowerCase().includes(` ${word.toLowerCase()} `));
  return whole.length ? whole : index.rows.filter((row) => row.text.toLowerCase().includes(word.toLowerCase()));
}

const tabs = [
  {
    name: "Utterances",
    items: index.rows,
    summary: (number) => `${counted(number, "utterance")}, worst first`,
    text: (row) => `${row.id} ${row.speaker} ${row.text} ${row.flags ?? ""}`,
    row(row) {
      const flags = (row.flags ?? []).slice(0, 3).map((flag) => element("span", { className: "flag" }, flag));
      const made = listRow(row.id, badge(row.confidence), [...flags, row.text.slice(0, 120)], () => choose(row));
      made.ariaCurrent = row === chosen;
      return made;
    },
  },
  {
    name: "Speakers",
    items: speakerSummaries(),
    summary: (number) => `${counted(number, "speaker")}, worst first`,
    text: ({ name }) => name,
    row: ({ name, rows, confidence }) =>
      listRow(name, badge(confidence), [`${counted(rows.length, "utterance")}, ${duration(seconds(rows))}`], () =>
        narrow(name, rows),
      ),
  },
  {
    name: "Unknown words",
    items: index.unknownWords.sort((a, b) => b.count - a.count),
    summary: (number) => `${counted(number, "word")} that the lexicon lacks, commonest first`,
    text: ({ word }) => word,
    row: ({ word, count: times, guess }) =>
      listRow(word, `${count(times)}×`, [guess ? `guessed: ${guess}` : "no guess"], () =>
        narrow(word, utterancesWith(word)),
      ),
  },
  {
    name: "Left out",
    items: index.skipped,
    summary: (number) => `${counted(number, "input")} left out`,
    text: ({ name, reason }) => `${name} ${reason}`,
    row: ({ name, reason }) => listRow(name, "", [reason], null),
  },
];

let openTab = tabs[0];
let listed = [];

function extendList() {
  const shown = $("list").childElementCount;
  $("list").append(...listed.slice(shown, shown + BATCH).map(openTab.row));
}

function fillList(tab, query, items = null) {
  const wanted = query.trim().toLowerCase();
  openTab = tab;
  listed = items ?? (wanted ? tab.items.filter((item) => tab.text(item).toLowerCase().includes(wanted)) : tab.items);
  tabs.forEach((other, place) => ($("tabs").children[place].ariaCurrent = other === tab));
  $("search").value = query;
  $("matches").textContent = tab.summary(listed.length);
  $("list").replaceChildren();
  $("list").scrollTop = 0;
  extendList();
}

function narrow(query, rows) {
  fillList(tabs[0], query, rows);
  if (rows.length) choose(rows[0]);
}

function choose(row) {
  show(row);
  history.replaceState(null, "", `#${encodeURIComponent(row.id)}`);
  for (const [place, child] of [...$("list").children].entries()) {
    child.ariaCurrent = listed[place] === row;
    if (listed[place] === row) child.scrollIntoView({ block: "nearest" });
  }
}

function step(by) {
  const place = listed.indexOf(chosen) + by;
  if (openTab !== tabs[0] || !listed[place]) return;
  if (place >= $("list").childElementCount) extendList();
  choose(listed[place]);
}

function drawGlance() {
  $("title").textContent = index.title;
  document.title = `${index.title} – alignment report`;
  const figures = [
    ["utterances", count(index.rows.length)],
    ["of speech", duration(seconds(index.rows))],
    ["speakers", count(tabs[1].items.length)],
    ["words", count(index.words)],
    ["flagged", count(index.rows.filter((row) => row.flags).length), true],
    ["unknown words", count(index.unknownWords.length), true],
    ["left out", count(index.skipped.length), true],
  ];
  for (const [name, value, warns] of figures) {
    const className = warns && value !== "0" ? "warn" : "";
    $("figures").append(element("div", {}, element("dt", {}, name), element("dd", { className }, value)));
  }
  const bins = new Array(20).fill(0);
  for (const { confidence } of index.rows) if (confidence !== null) bins[Math.min(19, Math.floor(confidence * 20))]++;
  bins.forEach((number, bin) => {
    const bar = element("div", { title: `${counted(number, "utterance")} from ${bin / 20} to ${(bin + 1) / 20}` });
    // A square root, so that a few bad utterances show beside many good ones.
    bar.style.height = number ? `max(2px, ${100 * Math.sqrt(number / Math.max(...bins))}%)` : "0";
    bar.style.background = bin < 16 ? tint(bin / 25) : "#9db4d6";
    $("histogram").append(bar);
  });
}

function followLink() {
  const row = index.rows.find((row) => `#${encodeURIComponent(row.id)}` === location.hash) ?? index.rows[0];
  if (row) choose(row);
}

const KEYS = new Map([
  [" ", "play"],
  ["ArrowLeft", "earlier"],
  ["ArrowRight", "later"],
  ["-", "wider"],
  ["+", "closer"],
  ["=", "closer"],
]);

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "ArrowDown" || event.key === "ArrowUp") step(event.key === "ArrowDown" ? 1 : -1);
  else if (KEYS.has(event.key) && event.target !== $("search")) $(KEYS.get(event.key)).click();
  else return;
  event.preventDefault();
};
$("search").oninput = () => fillList(openTab, $("search").value);
$("list").onscroll = ({ target }) => target.scrollHeight - target.scrollTop < 3 * target.clientHeight && extendList();
window.onhashchange = followLink;

$("tabs").append(...tabs.map((tab) => element("button", { onclick: () => fillList(tab, "") }, tab.name)));
drawGlance();
fillList(tabs[index.rows.length ? 0 : 3], "");
followLink();
