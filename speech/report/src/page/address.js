// The page's address: #UTTERANCE?view=FROM-TO&words=FIRST-LAST&search=…&speaker=…&tab=…, so that reload and Back work.

/** Browsers drop or refuse changes to the address that come faster than this, in milliseconds. */
const ADDRESS_INTERVAL = 110;

/** Runs while the address may not change again. */
let resting = null;
/** What to write once it may: an address, and whether that gets an entry of its own in the history. */
let unwritten = null;

function parseRange(text) {
  const range = text?.split("-").map(parseFloat);
  return range?.length === 2 && range[0] <= range[1] && Number.isFinite(range[1]) ? range : null;
}

/** Whatever is missing or makes no sense is null or empty. */
function readAddress() {
  unwritten = null;
  const [name, ...rest] = location.hash.slice(1).split("?");
  const fields = new URLSearchParams(rest.join("?"));
  // Unlike decodeURIComponent, this takes a stray %.
  const id = new URLSearchParams(`id=${name.replace(/[+&]/g, encodeURIComponent)}`).get("id");
  const words = parseRange(fields.get("words"))?.map(Math.floor);
  return {
    row: index.rows.find((row) => row.id === id) ?? null,
    times: parseRange(fields.get("view")),
    use: words ? { first: words[0], last: words[1] } : null,
    search: fields.get("search") ?? "",
    speaker: fields.get("speaker"),
    tab: fields.get("tab"),
  };
}

function flushAddress() {
  resting = null;
  if (!unwritten) return;
  const { hash, isStep } = unwritten;
  unwritten = null;
  if (hash === location.hash) return;
  history[isStep ? "pushState" : "replaceState"](null, "", hash);
  resting = setTimeout(flushAddress, ADDRESS_INTERVAL);
}

/** Takes what `readAddress` gives. Back undoes a change that `isStep`. */
function writeAddress({ row, times, use, search, speaker, tab }, isStep) {
  const fields = {
    view: times?.map((time) => time.toFixed(3)).join("-"),
    words: use && `${use.first}-${use.last}`,
    search: search || null,
    speaker,
    tab,
  };
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => typeof value === "string"));
  const hash = `#${encodeURIComponent(row?.id ?? "")}?${query}`;
  unwritten = { hash, isStep: isStep || unwritten?.isStep };
  if (!resting) flushAddress();
}
