// Short forms of long names. What tells names apart is kept, and what they share is dropped.

const LONGEST_WHOLE = 24;
const LONGEST_SHORT = 32;
/** Shared words are kept beside what differs for as long as the result is no longer than this. */
const ROOM_FOR_CONTEXT = 16;
const ELLIPSIS = "\u2026";
const UUID = /([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi;

/** Its words, and between each two the mark that parts them. @param {string} name */
const partsOf = (name) => name.split(/([-_.:/ ])/);

/** How many parts they all begin with, as whole words with their marks. @param {string[][]} lists */
function sharedParts(lists) {
  let count = 0;
  const agrees = (/** @type {string[]} */ parts) =>
    count + 2 < parts.length &&
    parts[count] === lists[0][count] &&
    parts[count + 1] === lists[0][count + 1];
  while (lists.every(agrees)) count += 2;
  return count;
}

/** @param {string[]} names that begin or end with the same word */
function dropShared(names) {
  // "#2" tells apart members that have one client id, and is no part of that id.
  const repeats = names.map((name) => name.match(/#\d+$/)?.[0] ?? "");
  const lists = names.map((name, at) => partsOf(name.slice(0, name.length - repeats[at].length)));
  let head = sharedParts(lists);
  const tail = sharedParts(lists.map((parts) => parts.slice(head).reverse()));
  /** @param {number} from */
  const kept = (from) => lists.map((parts) => parts.slice(from, parts.length - tail).join(""));
  const room = new Set(kept(head)).size > 1 ? ROOM_FOR_CONTEXT : LONGEST_WHOLE;
  while (head && kept(head - 2).every(({ length }) => length <= room)) head -= 2;
  return kept(head).map(
    (text, at) => (head ? ELLIPSIS : "") + text + (tail ? ELLIPSIS : "") + repeats[at],
  );
}

/** @param {string} name */
const shortenUuids = (name) => name.replace(UUID, `$1${ELLIPSIS}`).replace(/\u2026+/g, ELLIPSIS);

/** Keeps its first word, and as many of its last as fit. @param {string} name */
function dropMiddle(name) {
  const parts = partsOf(name);
  let from = 2;
  const short = () => parts[0] + ELLIPSIS + parts.slice(from).join("");
  if (name.length <= LONGEST_SHORT || parts.length < 5) return name;
  while (from + 2 < parts.length && short().length > LONGEST_SHORT) from += 2;
  return from > 2 ? short() : name;
}

/** Takes each short form that no other name has. @param {string[]} names @param {string[]} shorter */
function whereDistinct(names, shorter) {
  const counts = new Map();
  for (const each of shorter) counts.set(each, (counts.get(each) ?? 0) + 1);
  const taken = new Set(names);
  return shorter.map((each, at) => (counts.get(each) === 1 && !taken.has(each) ? each : names[at]));
}

/** @param {string[]} names @param {(name: string) => unknown} keyOf @returns {string[][]} */
function groupBy(names, keyOf) {
  const lists = new Map(names.map((name) => [keyOf(name), /** @type {string[]} */ ([])]));
  for (const name of names) lists.get(keyOf(name))?.push(name);
  return [...lists.values()];
}

/** Different names get different short forms. @param {string[]} all @returns {Map<string, string>} */
export function shortNames(all) {
  const names = [...new Set(all)];
  // By their first word or else their last, so that one odd name spoils nothing.
  const byFirst = groupBy(names, (name) => partsOf(name)[0]);
  const alone = byFirst.filter(({ length }) => length === 1).flat();
  const families = [
    ...byFirst.filter(({ length }) => length > 1),
    ...groupBy(alone, (name) => partsOf(name).at(-1)),
  ];
  const dropped = new Map();
  for (const family of families)
    if (family.some(({ length }) => length > LONGEST_WHOLE))
      dropShared(family).forEach((each, at) => dropped.set(family[at], each));
  let short = whereDistinct(
    names,
    names.map((name) => dropped.get(name) ?? name),
  );
  for (const step of [shortenUuids, dropMiddle]) short = whereDistinct(short, short.map(step));
  return new Map(names.map((name, at) => [name, short[at]]));
}
