// The waveform, the spectrogram and the tiers.

const FFT_SIZE = 256;
/** 7 ms: short enough to show bursts and pitch pulses, and formants rather than harmonics. */
const WINDOW = 112;
const RANGE_DB = 52;
const WAVE_HEIGHT = 48;
const TIER_HEIGHT = 30;
const AXIS_HEIGHT = 18;

const cosines = Float32Array.from({ length: FFT_SIZE }, (_, i) => Math.cos((2 * Math.PI * i) / FFT_SIZE));
const sines = Float32Array.from({ length: FFT_SIZE }, (_, i) => -Math.sin((2 * Math.PI * i) / FFT_SIZE));
const taper = Float32Array.from({ length: WINDOW }, (_, i) => Math.sin((Math.PI * (i + 0.5)) / WINDOW) ** 2);
const reversed = Uint8Array.from({ length: FFT_SIZE }, (_, i) =>
  parseInt([...i.toString(2).padStart(8, "0")].reverse().join(""), 2),
);

/** In place, from input in bit-reversed order. */
function fft(re, im) {
  for (let half = 1; half < FFT_SIZE; half *= 2) {
    for (let k = 0; k < half; k++) {
      const cos = cosines[(k * FFT_SIZE) / (2 * half)];
      const sin = sines[(k * FFT_SIZE) / (2 * half)];
      for (let a = k, b = k + half; b < FFT_SIZE; a += 2 * half, b += 2 * half) {
        const x = re[b] * cos - im[b] * sin;
        const y = re[b] * sin + im[b] * cos;
        re[b] = re[a] - x;
        im[b] = im[a] - y;
        re[a] += x;
        im[a] += y;
      }
    }
  }
}

/** A canvas with a row for each frequency. A column averages the windows that fall in it. */
function spectrogram(samples, columns) {
  const bins = FFT_SIZE / 2;
  const [re, im, power] = [FFT_SIZE, FFT_SIZE, columns * bins].map((length) => new Float32Array(length));
  const step = samples.length / columns;
  const windows = clamp(Math.ceil(step / 32), 1, 4);
  for (let n = 0; n < columns * windows; n++) {
    const first = Math.round(((n + 0.5) * step) / windows - WINDOW / 2);
    re.fill(0);
    im.fill(0);
    for (let i = Math.max(0, 1 - first); i < Math.min(WINDOW, samples.length - first); i++) {
      re[reversed[i]] = taper[i] * (samples[first + i] - 0.97 * samples[first + i - 1]);
    }
    fft(re, im);
    const column = Math.floor(n / windows);
    for (let bin = 0; bin < bins; bin++) power[(bins - 1 - bin) * columns + column] += re[bin] ** 2 + im[bin] ** 2;
  }
  const loudest = peakOf(power);
  const image = new ImageData(columns, bins);
  for (let i = 0; i < power.length; i++) {
    const ink = clamp(1 + (10 * Math.log10(power[i] / loudest + 1e-12) + 4) / RANGE_DB, 0, 1);
    image.data[4 * i] = 255 - 250 * ink;
    image.data[4 * i + 1] = 255 - 245 * ink ** 1.1;
    image.data[4 * i + 2] = 255 - 220 * ink ** 1.35;
    image.data[4 * i + 3] = 255;
  }
  const canvas = element("canvas", { width: columns, height: bins });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** A cleared context that counts in CSS pixels. */
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return { pen, width, height };
}

function box(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}

/** Where the words start; the phones lie below them. */
const tiersTop = (height) => height - AXIS_HEIGHT - 2 * TIER_HEIGHT;

function drawSound(pen, samples, width, bottom) {
  const scale = (WAVE_HEIGHT / 2 - 2) / peakOf(samples);
  for (let x = 0; x < width; x++) {
    const part = samples.subarray((x * samples.length) / width, ((x + 1) * samples.length) / width + 1);
    const [low, high] = [Math.min(...part), Math.max(...part)];
    box(pen, "#51617a", x, WAVE_HEIGHT / 2 - high * scale, 1, Math.max(1, (high - low) * scale));
  }
  pen.drawImage(spectrogram(samples, Math.max(1, width)), 0, WAVE_HEIGHT, width, bottom - WAVE_HEIGHT);
  pen.font = "11px system-ui, sans-serif";
  for (const hertz of [2000, 4000, 6000]) {
    const y = bottom - ((bottom - WAVE_HEIGHT) * hertz) / (index.rate / 2);
    box(pen, "#fffc", 0, y - 7, 37, 14);
    pen.fillStyle = "#5d6878";
    pen.fillText(`${hertz / 1000} kHz`, 3, y);
  }
}

function drawTier(pen, intervals, x, width, top, lineTop, font) {
  Object.assign(pen, { font, textAlign: "center" });
  for (const { start, end, label, confidence, flag, isFlagged } of intervals) {
    const [left, right] = [x(start), x(end)];
    box(pen, tint(confidence), left, top + 1, right - left, TIER_HEIGHT - 1);
    for (const edge of [left, right]) box(pen, "#6f8db8", Math.round(edge), lineTop, 1, top + TIER_HEIGHT - lineTop);
    if (isFlagged) box(pen, "#b3261e", left, top + TIER_HEIGHT - 3, Math.max(2, right - left), 3);
    const [from, to] = [Math.max(0, left), Math.min(width, right)];
    const length = Math.min(pen.measureText(label).width, to - from - 2);
    if (length < 0.6 * pen.measureText(label).width) continue;
    pen.fillStyle = "#1c2430";
    pen.fillText(label, (from + to + 1) / 2, top + TIER_HEIGHT / 2 + 1, length);
    for (let dot = 0; flag && !isFlagged && dot < length; dot += 3)
      pen.fillRect((from + to - length) / 2 + dot, top + TIER_HEIGHT - 5, 1, 1);
  }
}

function drawAxis(pen, from, to, x, width, top) {
  const step = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5].find((step) => x(from + step) >= 80) ?? 10;
  Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "left" });
  box(pen, "#dde2e9", 0, top, width, 1);
  for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
    const label = clock(tick * step, step < 0.1 ? 2 : step < 1 ? 1 : 0);
    box(pen, "#5d6878", Math.round(x(tick * step)), top, 1, 5);
    if (x(tick * step) + pen.measureText(label).width + 3 < width) pen.fillText(label, x(tick * step) + 3, top + 11);
  }
}

/** A band over the waveform of each hit of a search, and a frame around what is chosen. */
function drawMarks(pen, hits, chosen, x, bottom) {
  for (const { start, end } of hits) box(pen, "#ffd60060", x(start), 0, x(end) - x(start), WAVE_HEIGHT);
  if (!chosen) return;
  Object.assign(pen, { strokeStyle: "#1f5fbf", lineWidth: 2.5 });
  pen.strokeRect(x(chosen.start), 1, x(chosen.end) - x(chosen.start), bottom - 2);
}

function drawPlot({ from, to, words, phones, hits, chosen }, samples) {
  const { pen, width, height } = surface($("plot"));
  const x = (time) => ((time - from) / (to - from)) * width;
  const seen = (interval) => interval.end > from && interval.start < to;
  const top = tiersTop(height);
  if (samples) drawSound(pen, samples, width, top);
  else box(pen, "#f5f7fa", 0, 0, width, top);
  drawTier(pen, words.filter(seen), x, width, top, 0, "600 14px system-ui, sans-serif");
  drawTier(pen, phones.filter(seen), x, width, top + TIER_HEIGHT, top + TIER_HEIGHT, "12px system-ui, sans-serif");
  drawMarks(pen, [...hits].filter(seen), chosen, x, height - AXIS_HEIGHT);
  drawAxis(pen, from, to, x, width, height - AXIS_HEIGHT);
}

/** The whole utterance with the view framed. A pixel shows its least sure word, so that none is hidden. */
function drawOverview({ row, from, to, words, hits }) {
  const { pen, width, height } = surface($("overview"));
  const x = (time) => ((time - row.start) / (row.end - row.start)) * width;
  box(pen, "#fafbfc", 0, 0, width, height);
  const least = new Float32Array(width).fill(Infinity);
  for (const { start, end, confidence } of words) {
    const first = clamp(Math.floor(x(start)), 0, width - 1);
    for (let pixel = first; pixel < clamp(x(end) - 2, first + 1, width); pixel++)
      least[pixel] = Math.min(least[pixel], confidence ?? 1);
  }
  least.forEach((confidence, pixel) => confidence <= 1 && box(pen, tint(confidence), pixel, 3, 1, height - 6));
  for (const { start, end } of hits) box(pen, "#c79100", x(start), height - 7, Math.max(2, x(end) - x(start)), 7);
  Object.assign(pen, { strokeStyle: "#1f5fbf", lineWidth: 1.5 });
  pen.strokeRect(x(from) + 1, 1, Math.max(2, x(to) - x(from) - 2), height - 2);
}
