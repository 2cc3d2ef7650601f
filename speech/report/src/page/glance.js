// The corpus at a glance.

const BINS = 20;

function drawFigures() {
  const figures = [
    ["utterances", count(index.rows.length)],
    ["of speech", duration(seconds(index.rows))],
    ["speakers", count(new Set(index.rows.map((row) => row.speaker)).size)],
    ["words", count(index.words)],
    ["flagged", count(index.rows.filter((row) => row.flags).length), true],
    ["unknown words", count(index.unknownWords.length), true],
    ["left out", count(index.skipped.length), true],
  ];
  for (const [name, value, warns] of figures) {
    const className = warns && value !== "0" ? "warn" : "";
    $("figures").append(element("div", {}, element("dt", {}, name), element("dd", { className }, value)));
  }
}

function drawHistogram() {
  const bins = new Array(BINS).fill(0);
  for (const { confidence } of index.rows) {
    if (confidence !== null) bins[Math.min(BINS - 1, Math.floor(confidence * BINS))]++;
  }
  bins.forEach((number, bin) => {
    const bar = element("div", { title: `${counted(number, "utterance")} from ${bin / BINS} to ${(bin + 1) / BINS}` });
    // A square root, so that a few bad utterances show beside many good ones.
    bar.style.height = number ? `max(2px, ${100 * Math.sqrt(number / Math.max(...bins))}%)` : "0";
    bar.style.background = bin < 16 ? tint(bin / 25) : "#9db4d6";
    $("histogram").append(bar);
  });
}

function drawGlance() {
  $("title").textContent = index.title;
  document.title = `${index.title} – alignment report`;
  drawFigures();
  drawHistogram();
}
