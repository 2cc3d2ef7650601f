// What a search asks for, and where a text has it.

const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
/** An apostrophe between letters is part of its word. */
const WORD_START = `(?<!${LETTER}['’]?)`;
const WORD_END = `(?!['’]?${LETTER})`;
const BETWEEN_WORDS = String.raw`[^\p{L}\p{N}\p{M}]+`;
/** These scripts are typed without spaces, so a word of the transcript may end after any of their letters. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]/u;

/** Text as it is compared. The dot is that which a Turkish İ leaves on its i. */
const fold = (text) => text.toLowerCase().normalize().replaceAll("i\u0307", "i").replaceAll("’", "'");

function wordPattern(typed) {
  const word = typed.replace(/^[.,;:!?'‘]+|[.,;:!?']+$/g, "") || typed;
  const pattern = (letter, place, letters) => {
    if (letter === "*") return letters[place - 1] === "*" ? "" : `(?:'?${LETTER})*`;
    const mayEnd = UNSPACED.test(letter) && place + 1 < letters.length;
    return letter.replace(/[\\^$.+?()[\]{}|]/, "\\$&") + (mayEnd ? "\t?" : "");
  };
  return [...word].map(pattern).join("");
}

/** An expression for `words` that follow each other. */
function phrase(words) {
  return new RegExp(WORD_START + words.map(wordPattern).join(BETWEEN_WORDS) + WORD_END, "gu");
}

/** The `terms` that must all be found, and the `whole` of them in a row. Null if nothing is asked for. */
function parseSearch(typed) {
  const parts = [...fold(typed).matchAll(/["“”]([^"“”]*)["“”]?|([^\s"“”]+)/g)];
  const terms = parts.map(([, quoted, word]) => (quoted ?? word).split(/\s+/).filter(Boolean));
  const words = terms.flat();
  return words.length ? { terms: terms.filter((term) => term.length).map(phrase), whole: phrase(words) } : null;
}

const has = (folded, term) => folded.search(term) >= 0;

function matchesText(search, text) {
  const folded = fold(text);
  return search.terms.every((term) => has(folded, term));
}

/** The uses of a term in a row's folded text, each as the numbers of its `first` and `last` word. */
function usesInText(text, term) {
  const uses = [];
  let word = 0;
  let tab = text.indexOf("\t");
  const wordAt = (offset) => {
    for (; tab >= 0 && tab < offset; tab = text.indexOf("\t", tab + 1)) word++;
    return word;
  };
  for (const { index: start, 0: found } of text.matchAll(term)) {
    if (found) uses.push({ first: wordAt(start), last: wordAt(start + found.length - 1) });
  }
  return uses;
}

/** The runs of words whose flag or note `isWanted`. */
function usesInNotes(row, isWanted) {
  const uses = [];
  for (const [note, words] of Object.entries(row.notes ?? {})) {
    if (!isWanted(note)) continue;
    words.forEach((word, place) => {
      if (words[place - 1] === word - 1) uses.at(-1).last = word;
      else uses.push({ first: word, last: word });
    });
  }
  return uses;
}

/** Part of a name will not do: "not" is a word like any other. */
const isNamed = (flag, term) => fold(flag).match(term)?.[0] === fold(flag);

/** In order of time, and none inside another. */
function inOrder(uses) {
  uses.sort((a, b) => a.first - b.first || b.last - a.last);
  let reached = -1;
  return uses.filter(({ last }) => last > reached && (reached = last) >= 0);
}

/** Null unless a row has all the terms. Else their `uses` in it, and whether those have them `together`. */
function matchRow(search, row) {
  row.folded ??= fold(row.text);
  const usesOf = (term) => [...usesInText(row.folded, term), ...usesInNotes(row, (note) => isNamed(note, term))];
  const isLabel = (term) => has(fold(`${row.id}\n${row.speaker}`), term) || row.flags?.some((it) => isNamed(it, term));
  const together = usesOf(search.whole);
  if (together.length || isLabel(search.whole)) return { uses: inOrder(together), together: true };
  if (search.terms.length === 1) return null;
  const each = search.terms.map(usesOf);
  const hasAll = search.terms.every((term, place) => each[place].length || isLabel(term));
  return hasAll ? { uses: inOrder(each.flat()), together: false } : null;
}

/** Without a search, the places to look at are the flags. */
function matchFlags(row) {
  return { uses: inOrder(usesInNotes(row, (note) => row.flags?.includes(note))), together: true, areFlags: true };
}

/** The `rows` that match, each with its `uses`. Those that have the words together come first. */
function searchRows(search, rows) {
  const found = [];
  for (const row of rows) {
    const match = search ? matchRow(search, row) : matchFlags(row);
    if (match) found.push({ row, ...match });
  }
  return found.sort((a, b) => b.together - a.together);
}
