// Playing an utterance, from the report's copy of the sound or from its own file.

/** Seconds of sound that are held at a time. */
const LONGEST_PLAY = 60;

/** What is playing or about to: `now` tells its time, `halt` ends it, and `playsOn` says that it has no set end. */
let playing = null;
let speakers = null;

function whyNoSound(row) {
  if (row.pieces) return "";
  if (row.unreadable) return `No sound: ${row.unreadable}.`;
  if (!row.path) return "The report has no sound for this utterance.";
  return `No spectrogram: the report holds the sound of the worst ${duration(3600 * index.soundHours)} only. This one plays from its own file.`;
}

function stop() {
  playing?.halt();
  playing = null;
  $("cursor").hidden = true;
  $("play").textContent = "Play";
}

/** Plays the report's own copy, to the sample, if it is still `wanted` once it has loaded. */
async function playCopy(row, from, to, wanted) {
  speakers ??= new AudioContext();
  const samples = await loadSound(row, from, to);
  // The level is set by the neighbourhood, so that a quiet phone stays quiet.
  const gain = 0.8 / Math.max(300, peakOf(await loadSound(row, from - 2, to + 2)));
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: index.rate });
  buffer.copyToChannel(
    samples.map((sample) => sample * gain),
    0,
  );
  await speakers.resume();
  if (!wanted()) return null;
  const source = new AudioBufferSourceNode(speakers, { buffer });
  source.connect(speakers.destination);
  source.start();
  const began = speakers.currentTime;
  return { now: () => from + speakers.currentTime - began, halt: () => source.stop() };
}

async function playFile(row, from, to) {
  if (!row.path) throw new Error(whyNoSound(row));
  const audio = new Audio(`${fileUrl(row.path)}#t=${from}`);
  await audio.play().catch(() => {
    throw new Error(`This browser cannot play ${row.path}: the file has moved, or is in a format that browsers lack.`);
  });
  return { now: () => (audio.ended ? Infinity : audio.currentTime), halt: () => audio.pause() };
}

/** Plays the utterance on show. Without an `end` it plays on, and the view follows. */
async function play(from, end = null) {
  stop();
  const { row } = view;
  const last = Math.min(end ?? Infinity, row.end);
  const to = Math.min(last, from + LONGEST_PLAY);
  if (from >= to) return;
  const own = (playing = { now: () => from, halt() {}, playsOn: end === null });
  try {
    const sound = await (row.pieces ? playCopy : playFile)(row, from, to, () => playing === own);
    if (playing !== own) return sound?.halt();
    const timer = setInterval(() => {
      const now = sound.now();
      if (now >= last) stop();
      else if (now >= to) play(to, end);
      else follow(now);
    }, 15);
    own.now = sound.now;
    own.halt = () => {
      clearInterval(timer);
      sound.halt();
    };
    $("play").textContent = "Stop";
  } catch (error) {
    stop();
    complain(error);
  }
}
