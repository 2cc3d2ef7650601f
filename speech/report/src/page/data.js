// The report's data, and the loading of tiers and sound.

const $ = (id) => document.getElementById(id);
const index = JSON.parse($("index").textContent);
/** By flag or note, what it means. */
const meanings = new Map(index.meanings);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const seconds = (rows) => rows.reduce((sum, row) => sum + row.end - row.start, 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** Strings among `children` become text nodes, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Scripts that stay loaded, the latest used last. */
const KEPT = 24;
const loaded = new Map();
const awaited = new Map();

/** Each script in the folder calls this. */
function deliver(name, value) {
  awaited.get(name)?.(value);
  awaited.delete(name);
}

function load(name, convert = (value) => value) {
  const promise =
    loaded.get(name) ??
    new Promise((resolve, reject) => {
      const script = element("script", { src: `${encodeURIComponent(index.files)}/${name}.js` });
      awaited.set(name, resolve);
      script.onload = script.onerror = () => {
        script.remove();
        reject(new Error(`Cannot load ${index.files}/${name}.js. Keep that folder beside this page.`));
      };
      document.head.append(script);
    }).then(convert);
  loaded.delete(name);
  loaded.set(name, promise);
  if (loaded.size > KEPT) loaded.delete(loaded.keys().next().value);
  return promise;
}

async function loadTiers(row) {
  const [shard, place] = row.tiers;
  const interval = ([start, end, label, confidence, flag], number) => ({
    number,
    start: start / 1e3,
    end: end / 1e3,
    label: label || `(${flag})`,
    confidence,
    flag,
    // The other remarks on a word are mere notes.
    isFlagged: row.flags?.includes(flag) ?? false,
  });
  return (await load(`tiers-${shard}`))[place].map((tier) => tier.map(interval));
}

function decodeSound([emphasis, peak, text]) {
  const bytes = atob(text);
  const samples = new Float32Array(bytes.length);
  for (let i = 0, previous = 0; i < bytes.length; i++) {
    const root = ((bytes.charCodeAt(i) << 24) >> 24) / 127;
    samples[i] = previous = root * Math.abs(root) * peak + emphasis * previous;
  }
  return samples;
}

/** The samples between two times of the recording; zeros where the utterance has none. */
async function loadSound(row, from, to) {
  const first = Math.round((from - row.start) * index.rate);
  const samples = new Float32Array(Math.max(1, Math.round((to - from) * index.rate)));
  const last = Math.min(row.pieces - 1, Math.floor((first + samples.length) / index.piece));
  for (let piece = Math.max(0, Math.floor(first / index.piece)); piece <= last; piece++) {
    const part = await load(`sound-${row.number}-${piece}`, decodeSound);
    const offset = piece * index.piece - first;
    samples.set(part.subarray(Math.max(0, -offset), samples.length - offset), Math.max(0, offset));
  }
  return samples;
}

function peakOf(samples) {
  return samples.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 1e-3);
}

function fileUrl(path) {
  const parts = (path.startsWith("/") ? path : "/" + path.replaceAll("\\", "/")).split("/");
  return (
    "file://" +
    parts
      .map(encodeURIComponent)
      .join("/")
      .replace(/^\/(\w)%3A/, "/$1:")
  );
}

/** Seconds as 7.25 or 1:02:07.25. */
function clock(seconds, digits = 2) {
  const [whole, fraction] = seconds.toFixed(digits).split(".");
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const text = parts.map((part) => String(part).padStart(2, "0")).join(":");
  return text.replace(/^[0:]*(?=\d)/, "") + (fraction ? "." + fraction : "");
}

function duration(seconds) {
  const [unit, size] = seconds >= 3600 ? ["h", 3600] : seconds >= 60 ? ["min", 60] : ["s", 1];
  return `${(seconds / size).toFixed(1)} ${unit}`;
}

/** From a quiet blue-grey for what is sure, through amber, to red. */
function tint(confidence) {
  const stops = [
    [242, 128, 118],
    [253, 216, 140],
    [229, 237, 247],
  ];
  const place = 2 * (confidence ?? 1);
  const low = Math.min(1, Math.floor(place));
  return `rgb(${stops[low].map((value, i) => Math.round(value + (place - low) * (stops[low + 1][i] - value)))})`;
}
