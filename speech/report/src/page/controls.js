// What clicks and keys do, and how the page and its address follow each other.

/** In a corpus of more words a search takes long enough to hold up typing, and so waits for a pause in it. */
const INSTANT_SEARCH_WORDS = 100_000;

/** What the second click of a double click does. By then something else may be under the pointer. */
let onSecondClick = null;
/** Whether the last step in the history was typing in the search box, which further typing then only amends. */
let isTyping = false;
let typingPause = null;
/** Whether the Tab key, and not the pointer, moved the focus last. */
let reachedByTab = false;

function noteAddress(isStep = false) {
  if (isStep) isTyping = false;
  const times = view && [view.from, view.to];
  const { search, speaker, tab } = list;
  writeAddress({ row: view?.row, times, use: view?.use, search, speaker, tab: tab.key }, isStep);
  showUses();
}

/** Opens one of the `listedUtterances`. */
async function openUtterance(found, { use, times, isStep = true } = {}) {
  markInList(found.row);
  await show(found, use, times);
  noteAddress(isStep);
}

/** Where the chosen words stand among the list's uses: how many come `before` them, and whether they are `on` one. */
function placeAmongUses() {
  const { uses: all } = list;
  const items = all.length ? list.items : [];
  const place = items.findIndex((found) => found.row === view?.row);
  const word = view?.use?.first ?? -1;
  const earlier = items.slice(0, Math.max(0, place)).reduce((sum, found) => sum + found.uses.length, 0);
  const before = earlier + (items[place]?.uses.filter((use) => use.last < word).length ?? 0);
  return { all, before, on: all[before]?.found === items[place] && all[before]?.use.first <= word };
}

function showUses() {
  const { all, before, on } = placeAmongUses();
  $("uses").hidden = !all.length;
  const areFlags = all[0]?.found.areFlags;
  const noun = areFlags ? "flag" : "use";
  const which = on ? `${noun} ${count(before + 1)} of ${count(all.length)}` : counted(all.length, noun);
  $("use").replaceChildren(areFlags ? "" : element("mark", { dir: "auto" }, list.search.trim()), ` ${which}`);
}

/** After the last use comes the first again. */
function stepUse(by) {
  const { all, before, on } = placeAmongUses();
  const next = all.at((by > 0 && !on ? before : before + by) % all.length);
  if (next) openUtterance(next.found, { use: next.use });
}

function stepUtterance(by) {
  const items = listedUtterances();
  const next = items[items.findIndex((found) => found.row === asked) + by];
  if (next) openUtterance(next);
}

/** The list has changed, and has no hits in the utterance on show. */
function stayInUtterance(isStep) {
  if (view) {
    view = { ...view, hits: new Set() };
    look(viewMiddle());
    markInList(view.row);
  }
  noteAddress(isStep);
}

/** Lists the utterances that have `search`, and opens the first. */
async function searchFor(tab, search, speaker, isStep) {
  fillList(tab, search, speaker);
  const items = tab === tabs[0] ? list.items : [];
  // Emptying the box leaves the reader where they were.
  const same = !search.trim() && view && items.find((found) => found.row === view.row);
  if (same) await openUtterance(same, { use: view.use, times: [view.from, view.to], isStep });
  else if (items.length) await openUtterance(items[0], { isStep });
  else stayInUtterance(isStep);
}

/** On a narrow screen the viewer lies below the list. */
const bringViewerIntoView = () => $("viewer").scrollIntoView({ block: "nearest" });

async function findAll(search, speaker = null) {
  onSecondClick = () => {};
  await searchFor(tabs[0], search, speaker, true);
  bringViewerIntoView();
}

async function clickUtterance(found) {
  onSecondClick = () => {};
  await openUtterance(found);
  bringViewerIntoView();
}

function clickWord(word, phone = null) {
  onSecondClick = () => clickWord(word, phone);
  hear(word, phone);
  noteAddress();
}

async function followAddress() {
  const { row, times, use, search, speaker, tab } = readAddress();
  isTyping = false;
  fillList(tabs.find(({ key }) => key === tab) ?? tabs[index.rows.length ? 0 : 3], search, speaker);
  const items = listedUtterances();
  if (!row) return items.length ? openUtterance(items[0], { isStep: false }) : undefined;
  if (times && times[1] - times[0] < row.end - row.start - 0.01) zoomed = times[1] - times[0];
  await openUtterance(items.find((found) => found.row === row) ?? { row, uses: [] }, {
    use: use ?? undefined,
    times,
    isStep: false,
  });
}

/** An action on the view, once there is one. */
const onView = (action) => (event) => {
  if (!view) return;
  action(event);
  noteAddress();
};

$("play").onclick = onView(() => (playing ? stop() : play(view.from)));
$("above").onclick = () => stepUtterance(-1);
$("below").onclick = () => stepUtterance(1);
$("earlier").onclick = onView(() => move(-0.7));
$("later").onclick = onView(() => move(0.7));
$("wider").onclick = onView(() => zoom(2));
$("closer").onclick = onView(() => zoom(0.5));
$("previous").onclick = () => stepUse(-1);
$("next").onclick = () => stepUse(1);
window.onresize = onView(() => look(viewMiddle()));

$("plot").onclick = onView((event) => {
  const { time, word, phone, tier } = pointedAt(event);
  if (tier) return clickWord(word, tier === phone ? phone : null);
  onSecondClick = () => word && clickWord(word);
  play(time);
});
$("plot").onmousemove = (event) => {
  if (!view) return;
  const { time, tier } = pointedAt(event);
  $("plot").title = tier ? describe(tier) : clock(time, 3);
};
$("overview").onpointerdown = $("overview").onpointermove = (event) => {
  const share = clamp(event.offsetX / event.target.clientWidth, 0, 1);
  if (event.buttons) onView(() => jumpTo(view.row.start + share * (view.row.end - view.row.start)))();
};

document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2) onSecondClick = null;
    if (!onSecondClick) return;
    event.stopPropagation();
    event.preventDefault();
    onSecondClick();
  },
  { capture: true },
);

const press = (id) => () => $(id).click();
const KEYS = new Map([
  [" ", press("play")],
  ["ArrowUp", press("above")],
  ["ArrowDown", press("below")],
  ["ArrowLeft", onView((event) => (event.shiftKey ? hearNeighbour(-1) : move(-0.7)))],
  ["ArrowRight", onView((event) => (event.shiftKey ? hearNeighbour(1) : move(0.7)))],
  ["-", press("wider")],
  ["+", press("closer")],
  ["=", press("closer")],
  ["n", press("next")],
  ["p", press("previous")],
  ["Enter", (event) => stepUse(event.shiftKey ? -1 : 1)],
  ["w", onView(() => view.chosen && play(view.chosen.start, view.chosen.end))],
  ["/", () => ($("search").focus(), $("search").select())],
]);

document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target === $("search")) {
    if (!["Enter", "Escape", "ArrowDown", "ArrowUp"].includes(key)) return;
    target.blur();
    event.preventDefault();
    if (key === "Enter" && view) bringViewerIntoView();
    if (!key.startsWith("Arrow")) return;
  }
  // Enter presses what the Tab key has reached.
  if (key === "Enter" && target.matches("button, summary") && reachedByTab) return;
  const action = KEYS.get(key.length === 1 ? key.toLowerCase() : key);
  if (key === "Tab") reachedByTab = true;
  if (!action) return;
  event.preventDefault();
  action(event);
};
document.onpointerdown = () => (reachedByTab = false);

async function searchAsTyped() {
  await searchFor(list.tab, $("search").value, list.speaker, !isTyping);
  isTyping = true;
}

$("search").oninput = () => {
  clearTimeout(typingPause);
  if (index.words < INSTANT_SEARCH_WORDS) searchAsTyped();
  else typingPause = setTimeout(searchAsTyped, 300);
};
$("list").onscroll = ({ target }) => target.scrollHeight - target.scrollTop < 3 * target.clientHeight && extendList();
window.onhashchange = followAddress;

function openTab(tab) {
  fillList(tab);
  stayInUtterance(true);
}

$("tabs").append(...tabs.map((tab) => element("button", { onclick: () => openTab(tab) }, tab.name)));
$("glossary").append(...[...meanings.keys()].map(explanation));
drawGlance();
followAddress();
