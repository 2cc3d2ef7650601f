// The words below the plot, and what their flags and notes mean.

/** Words shown on each side of the view. */
const CONTEXT = 40;
/** A word that is less sure than this is worth a look. */
const DOUBTFUL = 0.8;
const MOST_DOUBTS = 10;

/** The words that have buttons in the transcript: their tier, and the numbers `from` and `to`. */
let printed = null;

const sureness = ({ confidence }) => (confidence === null ? null : `confidence ${confidence.toFixed(2)}`);

function describe(interval) {
  const { label, start, end, flag } = interval;
  const times = `${clock(start, 3)} to ${clock(end, 3)}`;
  const length = end - start < 10 ? `${Math.round(1000 * (end - start))} ms` : duration(end - start);
  return [label, times, length, sureness(interval), label === `(${flag})` ? null : flag].filter(Boolean).join(" · ");
}

/** The words to look at first: flagged ones, and then the least sure. */
function doubtsOf(words) {
  const doubts = words.filter((word) => word.isFlagged || (word.confidence ?? 1) < DOUBTFUL);
  return doubts.sort((a, b) => b.isFlagged - a.isFlagged || a.confidence - b.confidence).slice(0, MOST_DOUBTS);
}

function wordButton(word) {
  const button = element("button", { className: "word", title: describe(word), dir: "auto", word }, word.label);
  if (word.flag) button.classList.add(word.isFlagged ? "flagged" : "noted");
  button.style.background = tint(word.confidence);
  button.onclick = () => clickWord(word);
  return button;
}

const wordButtons = (words) => words.flatMap((word) => [wordButton(word), " "]);

/** The words stay where they are for as long as they take in the view, so that none moves from under the pointer. */
function showTranscript() {
  const { words, hits, use, chosen } = view;
  const before = words.filter((word) => word.end <= view.from).length;
  const after = words.filter((word) => word.start < view.to).length;
  const fits = printed?.words === words && printed.from <= before && after <= printed.to;
  if (!fits || printed.to - printed.from > after - before + 3 * CONTEXT) {
    printed = { words, from: Math.max(0, before - CONTEXT), to: Math.min(words.length, after + CONTEXT) };
    const buttons = wordButtons(words.slice(printed.from, printed.to));
    $("transcript").replaceChildren(printed.from ? "… " : "", ...buttons, printed.to < words.length ? "…" : "");
  }
  for (const button of $("transcript").children) {
    const { word } = button;
    button.classList.toggle("away", word.number < before || word.number >= after);
    button.classList.toggle("hit", hits.has(word));
    button.ariaCurrent = Boolean(use) && use.first <= word.number && word.number <= use.last;
  }
  $("chosen").textContent = chosen ? describe(chosen) : "";
}

/** A line that explains a flag or a note. Its name finds all that have it. */
function explanation(remark) {
  const name = element("button", { className: "link", title: "Find them all" }, remark);
  name.onclick = () => findAll(`"${remark}"`);
  return element("p", {}, name, `: ${meanings.get(remark)}`);
}

function showRemarks(doubts) {
  const { row, words } = view;
  $("doubts").replaceChildren(
    ...(doubts.length && words.length > CONTEXT ? ["Least sure: ", ...wordButtons(doubts)] : []),
  );
  const remarks = new Set([...(row.flags ?? []), ...Object.keys(row.notes ?? {})]);
  $("remarks").replaceChildren(...[...remarks].filter((remark) => meanings.has(remark)).map(explanation));
}
