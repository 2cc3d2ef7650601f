// What the tests ask of a page. It runs before the page's own code.

const errors = [];
window.onerror = (message) => errors.push(message);
window.onunhandledrejection = (event) => errors.push(String(event.reason));

// There are no loudspeakers, so note what would reach them, and let the tests turn the clock.
const played = [];
let elapsed = 0;
let sounding = 0;
Object.defineProperty(BaseAudioContext.prototype, "currentTime", { get: () => elapsed });
AudioContext.prototype.resume = async () => {};
AudioBufferSourceNode.prototype.stop = () => sounding--;
AudioBufferSourceNode.prototype.start = function () {
  played.push(this.buffer);
  sounding++;
};

const tenths = (value) => Math.round(value * 10) / 10;
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((found) => found.textContent.trim());
const text = (selector) => texts(selector).join(" ");

/** Of each sound that was played, its length and the share of it that is loud. */
function loudness() {
  const loud = (samples) => samples.filter((sample, i) => Math.hypot(sample, samples[i + 2] ?? 0) > 0.5).length;
  return played.map((buffer) => [buffer.duration, tenths(loud(buffer.getChannelData(0)) / buffer.length)]);
}

/** In the recording of rising tones, the second that the last sound starts in, told by its pitch; and its length. */
function heard() {
  const start = played.at(-1).getChannelData(0).subarray(160, 1760);
  const cycles = start.filter((sample, i) => sample < 0 && start[i + 1] >= 0).length;
  return [Math.round((10 * cycles - 300) / 40), tenths(played.at(-1).duration)];
}

/** The middle of the first element that has this text, once it has been scrolled to. */
function pointOf(selector, wanted = "") {
  const found = all(selector).find((it) => it.textContent.includes(wanted));
  found.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = found.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

/** The point of the plot at a time: 0 is the tier of words, 1 that of phones, and -2 in the spectrogram. */
function pointAt(time, tier) {
  const { x, y, width, height } = $("plot").getBoundingClientRect();
  const share = (time - view.from) / (view.to - view.from);
  return [x + share * width, y + tiersTop(height) + (tier + 0.5) * TIER_HEIGHT];
}

/** The utterance on show, and the words that are marked in it. */
const marked = () => `${text("#name")}: ${text('#transcript [aria-current="true"]')}`;

/** The times between which the plot has its blue frame. */
function framed() {
  const { width } = $("plot");
  const pixels = $("plot").getContext("2d").getImageData(0, 1, width, 1).data;
  const isBlue = (x) => String(pixels.subarray(4 * x, 4 * x + 3)) === "31,95,191";
  const blue = Array.from({ length: width }, (_, x) => x).filter(isBlue);
  return [blue[0], blue.at(-1)].map((x) => tenths(view.from + (x / width) * (view.to - view.from)));
}

/** The kilohertz of the darkest band in the middle of the spectrogram, and the times between which that is dark. */
function darkBand() {
  const { width, height } = $("plot");
  const bottom = tiersTop(height);
  const red = (x, y) => $("plot").getContext("2d").getImageData(x, y, 1, 1).data[0];
  const rows = Array.from({ length: bottom - WAVE_HEIGHT }, (_, i) => WAVE_HEIGHT + i);
  const darkest = rows.filter((y) => red(width / 2, y) < 30);
  const y = darkest[darkest.length >> 1];
  const inked = Array.from({ length: width }, (_, x) => x).filter((x) => red(x, y) < 30);
  const times = [inked[0], inked.at(-1)].map((x) => view.from + (x / width) * (view.to - view.from));
  return [(8 * (bottom - y)) / (bottom - WAVE_HEIGHT), ...times].map(tenths);
}

/** The elements that reach beyond the window, or hide some of their own content at the side. */
function cutOff() {
  const isCut = (it) => {
    const { left, right, width } = it.getBoundingClientRect();
    const overflows = it.clientWidth && it.scrollWidth > it.clientWidth + 1;
    return width && (left < 0 || right > document.documentElement.clientWidth + 0.5 || overflows);
  };
  return all("body *")
    .filter(isCut)
    .map((it) => it.outerHTML.slice(0, 80));
}

function isOnScreen(selector) {
  const { top, bottom } = document.querySelector(selector).getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}
