// Uses the page as a reader would, and leaves what it saw in the element #seen.
(async () => {
  const seen = { errors: [], played: [] };
  const settle = () => new Promise((resolve) => setTimeout(resolve, 500));
  const tenths = (value) => Math.round(value * 10) / 10;
  const text = (selector) => document.querySelector(selector).textContent;
  window.onerror = (message) => seen.errors.push(message);
  window.onunhandledrejection = (event) => seen.errors.push(String(event.reason));
  // There are no loudspeakers, so note what would reach them.
  AudioContext.prototype.resume = async () => {};
  AudioBufferSourceNode.prototype.stop = () => {};
  AudioBufferSourceNode.prototype.start = function () {
    const samples = this.buffer.getChannelData(0);
    const loud = samples.filter((sample, i) => Math.hypot(sample, samples[i + 2] ?? 0) > 0.5).length;
    seen.played.push({ seconds: this.buffer.duration, loudShare: tenths(loud / samples.length) });
  };

  try {
    await settle();
    const { width, height } = $("plot");
    const bottom = tiersTop(height);
    const red = (x, y) => $("plot").getContext("2d").getImageData(x, y, 1, 1).data[0];
    const rows = Array.from({ length: bottom - WAVE_HEIGHT }, (_, i) => WAVE_HEIGHT + i);
    const darkest = rows.filter((y) => red(width / 2, y) < 30);
    const y = darkest[darkest.length >> 1];
    seen.darkestKilohertz = tenths((8 * (bottom - y)) / (bottom - WAVE_HEIGHT));
    const inked = Array.from({ length: width }, (_, x) => x).filter((x) => red(x, y) < 30);
    seen.inkFromTo = [inked[0], inked.at(-1)].map((x) => tenths(view.from + (x / width) * (view.to - view.from)));

    const { left, top } = $("plot").getBoundingClientRect();
    for (const tier of [0.5, 1.5]) {
      const place = { clientX: left + width / 2 + 20, clientY: top + bottom + tier * TIER_HEIGHT };
      $("plot").dispatchEvent(new MouseEvent("click", place));
      await settle();
    }
    document.querySelector("#transcript .word").click();
    await settle();

    seen.texts = ["#title", "#name", "#transcript .word:last-of-type"].map(text);
    for (const tab of $("tabs").children) {
      tab.click();
      seen.texts.push(text(".row .label"));
      seen.injected ||= $("bold") !== null;
    }

    $("tabs").firstChild.click();
    document.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
    await settle();
    seen.notice = text("#notice").split(":", 2).join(":");
    $("search").value = " GOOD";
    $("search").dispatchEvent(new Event("input"));
    seen.found = [...document.querySelectorAll(".row .label")].map((label) => label.textContent);
  } catch (error) {
    seen.errors.push(error.stack);
  }
  const json = JSON.stringify(seen).replaceAll("<", "\\u003c");
  document.body.append(element("script", { id: "seen", type: "application/json" }, json));
})();
