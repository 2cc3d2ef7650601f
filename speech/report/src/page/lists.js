// The lists beside the viewer: utterances, speakers, unknown words and inputs that were left out.

/** Rows added each time a list is scrolled to its end. */
const BATCH = 100;
/** About how many letters of an utterance its row shows. */
const EXCERPT = 44;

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
    element("span", { className: "label", dir: "auto" }, label),
    right,
    element("span", { className: "detail" }, ...detail),
  ];
  return element(onclick ? "button" : "div", { className: "row", onclick }, ...parts);
}

/** A few words of a row, from just before the first of the `uses`, which are marked. */
function excerpt(row, uses, room) {
  const words = row.text.split("\t");
  const first = Math.max(0, (uses[0]?.first ?? 0) - 2);
  const parts = first ? ["… "] : [];
  let number = first;
  for (; number < words.length && (room > words[number].length || number <= (uses[0]?.first ?? 0)); number++) {
    const isUsed = uses.some((use) => use.first <= number && number <= use.last);
    parts.push(isUsed ? element("mark", {}, words[number] || "…") : words[number], " ");
    room -= words[number].length + 1;
  }
  return element("span", { dir: "auto" }, ...parts, number < words.length ? "…" : "");
}

function utteranceRow(found) {
  const { row, uses } = found;
  const flag = (name) => element("span", { className: "flag", title: meanings.get(name) ?? "" }, name);
  const flags = (row.flags ?? []).slice(0, 3);
  const right = element("span", {}, uses.length > 1 ? `${count(uses.length)}× ` : "", badge(row.confidence));
  const detail = [...flags.map(flag), excerpt(row, uses, Math.max(EXCERPT / 2, EXCERPT - flags.join().length))];
  return listRow(row.id, right, detail, () => clickUtterance(found));
}

/** `find` for a list whose items have a `text`. */
const among = (items, text) => (search) => items.filter((item) => !search || matchesText(search, text(item)));

const tabs = [
  {
    key: null,
    name: "Utterances",
    find(search, speaker) {
      const rows = speaker === null ? index.rows : index.rows.filter((row) => row.speaker === speaker);
      return searchRows(search, rows);
    },
    summary(found) {
      const apart = found.filter(({ together }) => !together).length;
      const order =
        apart && apart < found.length ? `first the ${count(found.length - apart)} with the phrase` : "worst first";
      return `${counted(found.length, "utterance")}, ${order}`;
    },
    row: utteranceRow,
  },
  {
    key: "speakers",
    name: "Speakers",
    find: among(speakerSummaries(), ({ name }) => name),
    summary: (found) => `${counted(found.length, "speaker")}, worst first`,
    row: ({ name, rows, confidence }) =>
      listRow(name, badge(confidence), [`${counted(rows.length, "utterance")}, ${duration(seconds(rows))}`], () =>
        findAll("", name),
      ),
  },
  {
    key: "unknown",
    name: "Unknown words",
    find: among(
      index.unknownWords.sort((a, b) => b.count - a.count),
      ({ word }) => word,
    ),
    summary: (found) => `${counted(found.length, "word")} that the lexicon lacks, commonest first`,
    row: ({ word, count: times, guess }) =>
      listRow(word, `${count(times)}×`, [guess ? `guessed: ${guess}` : "no guess"], () =>
        findAll(/\s/.test(word) ? `"${word}"` : word),
      ),
  },
  {
    key: "left-out",
    name: "Left out",
    find: among(index.skipped, ({ name, reason }) => `${name} ${reason}`),
    summary: (found) => `${counted(found.length, "input")} left out`,
    row: ({ name, reason }) => listRow(name, "", [reason], null),
  },
];

/** The open `tab`, the `search` as typed, the `speaker` whose utterances alone are wanted, the `items` found, and all their `uses`. */
let list = null;

function extendList() {
  const shown = $("list").childElementCount;
  $("list").append(...list.items.slice(shown, shown + BATCH).map(list.tab.row));
}

function fillList(tab, search = "", speaker = null) {
  if (list?.tab === tab && list.search === search && list.speaker === speaker) return;
  const items = tab.find(parseSearch(search), speaker);
  const uses = items.flatMap((found) => found.uses?.map((use) => ({ found, use })) ?? []);
  list = { tab, search, speaker, items, uses };
  tabs.forEach((other, place) => ($("tabs").children[place].ariaCurrent = other === tab));
  if ($("search").value !== search) $("search").value = search;
  const nothing = "Nothing has these whole words. End a word with * to find those that start so.";
  $("matches").textContent = search.trim() && !items.length ? nothing : tab.summary(items);
  if (speaker !== null) {
    const everybody = element("button", { className: "link", onclick: () => findAll(search) }, "Show all");
    $("matches").append(`. Only ${speaker}. `, everybody);
  }
  $("list").replaceChildren();
  $("list").scrollTop = 0;
  extendList();
}

/** The utterances in the list; all of them while another tab is open. */
const listedUtterances = () => (list.tab === tabs[0] ? list.items : tabs[0].find(null, null));

/** Marks `row` in the list, and scrolls the list alone to it. */
function markInList(row) {
  const place = list.items.findIndex((item) => item.row === row);
  // A link to an utterance far down must not build every row above it.
  for (let batches = 0; place >= $("list").childElementCount && batches < 20; batches++) extendList();
  const rows = $("list").children;
  $("list").querySelector('[aria-current="true"]')?.removeAttribute("aria-current");
  if (!rows[place]) return;
  rows[place].ariaCurrent = true;
  const { offsetTop, offsetHeight } = rows[place];
  $("list").scrollTop = clamp($("list").scrollTop, offsetTop + offsetHeight - $("list").clientHeight, offsetTop);
}
