// One utterance: what is in view, and playing it.

/** In seconds. */
const VIEW = { least: 0.2, most: 40 };
const LONGEST_PLAY = 60;
/** The zoom at which most phones have room for their names. */
const PIXELS_A_SECOND = 280;
/** Words shown on each side of the view. */
const CONTEXT = 40;

/** The utterance on show: its row, its tiers and the times in view. */
let view = null;
/** The row that was last asked for, which may still be loading. */
let chosen = null;
/** Ends what is playing, if anything is. */
let silence = null;
let speakers = null;

function complain(error) {
  $("notice").textContent = error.message;
}

function whyNoSound(row) {
  if (row.pieces) return "";
  if (row.unreadable) return `No sound: ${row.unreadable}.`;
  if (!row.path) return "The report has no sound for this utterance.";
  return `No spectrogram: the report holds the sound of the worst ${duration(3600 * index.soundHours)} only. This one plays from its own file.`;
}

function describe({ label, start, end, confidence, flag }) {
  const sure = confidence === null ? null : `confidence ${confidence.toFixed(2)}`;
  return [label, `${clock(start, 3)} to ${clock(end, 3)}`, sure, flag].filter(Boolean).join(" · ");
}

function wordButton(word) {
  const away = word.end <= view.from || word.start >= view.to;
  const button = element("button", { className: "word", title: describe(word), dir: "auto" }, word.label);
  button.classList.toggle("noted", Boolean(word.flag));
  button.classList.toggle("away", away);
  button.style.background = tint(word.confidence);
  button.onclick = () => {
    if (word.start < view.from || word.end > view.to) look((word.start + word.end) / 2);
    play(word.start, word.end);
  };
  return button;
}

async function show(row) {
  stop();
  chosen = row;
  $("viewer").hidden = false;
  $("name").textContent = row.id;
  const sure = row.confidence === null ? null : `confidence ${row.confidence.toFixed(2)}`;
  $("facts").textContent = [row.speaker, duration(row.end - row.start), sure, ...(row.flags ?? [])]
    .filter(Boolean)
    .join(" · ");
  $("name").title = row.path ?? "";
  $("notice").textContent = whyNoSound(row);
  const [words, phones] = await loadTiers(row).catch((error) => (complain(error), [[], []]));
  if (chosen !== row) return;
  const doubts = words
    .filter((word) => (word.confidence ?? 1) < 0.8)
    .sort((a, b) => a.confidence - b.confidence)
    .slice(0, 10);
  view = { row, words, phones, doubts, from: row.start, to: row.end };
  await look(
    doubts.length ? (doubts[0].start + doubts[0].end) / 2 : row.start,
    $("plot").clientWidth / PIXELS_A_SECOND,
  );
}

/** Centres the view on `middle`, as nearly as the utterance allows. */
async function look(middle, length = view.to - view.from) {
  const { row, words, doubts } = view;
  length = Math.max(VIEW.least, Math.min(length, VIEW.most, row.end - row.start));
  const from = clamp(middle - length / 2, row.start, row.end - length);
  const wanted = (view = { ...view, from, to: from + length });

  const before = words.filter((word) => word.end <= view.from).length;
  const after = words.filter((word) => word.start < view.to).length;
  const buttons = (words) => words.flatMap((word) => [wordButton(word), " "]);
  const near = buttons(words.slice(Math.max(0, before - CONTEXT), after + CONTEXT));
  $("transcript").replaceChildren(before > CONTEXT ? "… " : "", ...near, after + CONTEXT < words.length ? "…" : "");
  $("doubts").replaceChildren(...(doubts.length && words.length > CONTEXT ? ["Least sure: ", ...buttons(doubts)] : []));
  drawOverview(view);
  const samples = row.pieces ? await loadSound(row, view.from, view.to).catch(complain) : null;
  if (view === wanted) drawPlot(view, samples);
}

function stop() {
  silence?.();
  silence = null;
  $("cursor").hidden = true;
  $("play").textContent = "Play";
}

/** Plays the report's own copy, to the sample. Returns a clock and a way to stop. */
async function playCopy(row, from, to) {
  speakers ??= new AudioContext();
  const samples = await loadSound(row, from, to);
  // The level is set by the neighbourhood, so that a quiet phone stays quiet.
  const gain = 0.8 / Math.max(300, peakOf(await loadSound(row, from - 2, to + 2)));
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: index.rate });
  buffer.copyToChannel(
    samples.map((sample) => sample * gain),
    0,
  );
  const source = new AudioBufferSourceNode(speakers, { buffer });
  source.connect(speakers.destination);
  await speakers.resume();
  source.start();
  const began = speakers.currentTime;
  return [() => from + speakers.currentTime - began, () => source.stop()];
}

async function playFile(row, from, to) {
  if (!row.path) throw new Error(whyNoSound(row));
  const audio = new Audio(`${fileUrl(row.path)}#t=${from}`);
  await audio.play().catch(() => {
    throw new Error(`This browser cannot play ${row.path}: the file has moved, or is in a format that browsers lack.`);
  });
  return [() => (audio.ended ? to : audio.currentTime), () => audio.pause()];
}

/** Without an `end` it plays on, and the view follows. */
async function play(from, end = null) {
  stop();
  const to = Math.min(end ?? view.row.end, from + LONGEST_PLAY);
  const starting = (silence = () => {});
  try {
    const [now, halt] = await (view.row.pieces ? playCopy : playFile)(view.row, from, to);
    if (silence !== starting) return halt();
    const timer = setInterval(() => {
      $("cursor").style.left = `${(100 * (now() - view.from)) / (view.to - view.from)}%`;
      $("cursor").hidden = false;
      if (now() >= to) stop();
      else if (end === null && now() > view.to) move(0.9);
    }, 15);
    silence = () => (clearInterval(timer), halt());
    $("play").textContent = "Stop";
  } catch (error) {
    stop();
    complain(error);
  }
}

/** The time under the pointer, and the word or phone if it is over one. */
function pointedAt({ offsetX, offsetY, target }) {
  const time = view.from + (offsetX / target.clientWidth) * (view.to - view.from);
  const tier = [view.words, view.phones][Math.floor((offsetY - tiersTop(target.clientHeight)) / TIER_HEIGHT)];
  return [time, tier?.find((interval) => interval.start <= time && time < interval.end)];
}

const move = (share) => look((view.from + view.to) / 2 + share * (view.to - view.from));
const zoom = (factor) => look((view.from + view.to) / 2, factor * (view.to - view.from));
const whenShown = (action) => (event) => view && action(event);

$("play").onclick = whenShown(() => (silence ? stop() : play(view.from)));
$("earlier").onclick = whenShown(() => move(-0.7));
$("later").onclick = whenShown(() => move(0.7));
$("wider").onclick = whenShown(() => zoom(2));
$("closer").onclick = whenShown(() => zoom(0.5));
window.onresize = whenShown(() => move(0));
$("plot").onclick = whenShown((event) => {
  const [time, interval] = pointedAt(event);
  play(interval?.start ?? time, interval?.end);
});
$("plot").onmousemove = whenShown((event) => {
  const [time, interval] = pointedAt(event);
  $("plot").title = interval ? describe(interval) : clock(time, 3);
});
$("overview").onpointerdown = $("overview").onpointermove = whenShown(({ buttons, offsetX, target }) => {
  if (buttons) look(view.row.start + (offsetX / target.clientWidth) * (view.row.end - view.row.start));
});
