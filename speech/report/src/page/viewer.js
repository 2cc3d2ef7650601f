// One utterance: what is in view, and what is chosen in it.

/** In seconds. */
const VIEW = { least: 0.2, most: 40 };
/** The zoom at which most phones have room for their names. */
const PIXELS_A_SECOND = 280;
/** What a chosen phrase takes of the view, at most. */
const CHOSEN_SHARE = 0.8;

/**
 * The utterance on show: its `row`, `words` and `phones`, the times `from` and `to` in view, the `hits` of the search
 * among its words, the `use` that is chosen (its first and last word), and the `chosen` interval: that, or a phone of it.
 */
let view = null;
/** The row that was last asked for, which may still be loading. */
let asked = null;
/** The seconds in view that the reader zoomed to, which the next utterance gets too. */
let zoomed = null;

const middleOf = ({ start, end }) => (start + end) / 2;
const viewLength = () => view.to - view.from;
const viewMiddle = () => (view.from + view.to) / 2;
const isInView = ({ start, end }) => end >= view.from && start <= view.to;

function complain(error) {
  $("notice").textContent = error.message;
}

/** Null if `words` have no such use. */
function intervalOf(words, use) {
  if (!use || !words[use.first] || !words[use.last]) return null;
  if (use.first === use.last) return words[use.first];
  const own = words.slice(use.first, use.last + 1);
  const label = own.length > 8 ? `${own[0].label} … ${own.at(-1).label}` : own.map((word) => word.label).join(" ");
  return { start: own[0].start, end: own.at(-1).end, label, confidence: null };
}

/** Shows a row at a `use`, or else at its worst word. The view is of the `times` given, or else around that. */
async function show({ row, uses, areFlags }, use = uses[0], times = null) {
  asked = row;
  $("viewer").hidden = false;
  $("viewer").scrollTop = 0;
  $("notice").textContent = whyNoSound(row);
  const [words, phones] = await loadTiers(row).catch((error) => (complain(error), [[], []]));
  if (asked !== row) return;
  stop();
  const hits = new Set((areFlags ? [] : uses).flatMap(({ first, last }) => words.slice(first, last + 1)));
  const doubts = doubtsOf(words);
  if (!intervalOf(words, use)) use = doubts.length ? useOf(doubts[0]) : null;
  const chosen = intervalOf(words, use);
  view = { row, words, phones, hits, use, chosen };
  $("name").textContent = row.id;
  $("name").title = row.path ?? "";
  const facts = [row.speaker, duration(row.end - row.start), sureness(row), ...(row.flags ?? [])];
  $("facts").textContent = facts.filter(Boolean).join(" · ");
  showRemarks(doubts);
  const length = zoomed ?? $("plot").clientWidth / PIXELS_A_SECOND;
  if (times) look((times[0] + times[1]) / 2, times[1] - times[0]);
  else if (!chosen) look(row.start, length);
  else look(middleOf(chosen), Math.max(length, use.first < use.last ? (chosen.end - chosen.start) / CHOSEN_SHARE : 0));
}

/** Centres the view on `middle`, as nearly as the utterance allows. */
function look(middle, length = viewLength()) {
  const { row } = view;
  length = Math.max(VIEW.least, Math.min(length, VIEW.most, row.end - row.start));
  const from = clamp(middle - length / 2, row.start, row.end - length);
  view = { ...view, from, to: from + length };
  showTranscript();
  drawOverview(view);
  drawView();
}

async function drawView() {
  const wanted = view;
  const samples = view.row.pieces ? await loadSound(view.row, view.from, view.to).catch(complain) : null;
  if (view === wanted) drawPlot(view, samples);
}

const useOf = (word) => ({ first: word.number, last: word.number });
const wordAt = (time) => view.words.find((word) => word.start <= time && time < word.end);

/** Marks a word, or a `phone` of it, and plays that. */
function hear(word, phone = null) {
  const chosen = phone ?? word;
  view = { ...view, use: word ? useOf(word) : null, chosen };
  look(isInView({ start: middleOf(chosen), end: middleOf(chosen) }) ? viewMiddle() : middleOf(chosen));
  play(chosen.start, chosen.end);
}

function hearNeighbour(by) {
  const { use, words } = view;
  const firstInView = words.find((word) => word.end > view.from);
  const word = use && isInView(view.chosen) ? words[(by > 0 ? use.last : use.first) + by] : firstInView;
  if (word) hear(word);
}

/** Keeps the cursor, and the view of a sound that plays on, at the time `now`. */
function follow(now) {
  if (playing.playsOn && now > view.to) {
    look(now + 0.4 * viewLength());
    noteAddress();
  }
  $("cursor").style.left = `${(100 * (now - view.from)) / viewLength()}%`;
  $("cursor").hidden = false;
}

/** A sound that plays on goes with the view, to `time`. That of a word is left behind. */
function takeSoundTo(time) {
  if (playing?.playsOn) play(Math.max(view.row.start, time));
  else stop();
}

function move(share) {
  const before = view.from;
  const shift = share * viewLength();
  look(viewMiddle() + shift);
  // At either end the view can go no further, but the sound can.
  const moved = Math.abs(view.from - before) > 1e-6 ? view.from - before : shift;
  takeSoundTo(playing?.now() + moved);
}

function jumpTo(time) {
  look(time);
  takeSoundTo(time);
}

/** Around the sound if that plays on, or else around what is chosen, unless the reader has moved away from it. */
function zoom(factor) {
  const { chosen } = view;
  const kept = chosen && isInView(chosen) ? middleOf(chosen) : viewMiddle();
  zoomed = clamp(factor * viewLength(), VIEW.least, VIEW.most);
  look(playing?.playsOn ? playing.now() : kept, zoomed);
}

/** The `time` under the pointer, and the `word` and `phone` at it. `tier` is the one of those that it is over. */
function pointedAt({ offsetX, offsetY, target }) {
  const time = view.from + (offsetX / target.clientWidth) * viewLength();
  const word = wordAt(time);
  const phone = view.phones.find(({ start, end }) => start <= time && time < end);
  const tier = [word, phone][Math.floor((offsetY - tiersTop(target.clientHeight)) / TIER_HEIGHT)];
  return { time, word, phone, tier };
}
