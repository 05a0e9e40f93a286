// Names, times and phrases, spelt as in the text report.

// eslint-disable-next-line no-control-regex
const STEERING = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** With escapes for whatever could hide or reorder other text. @param {string} text */
export function printable(text) {
  return text.replace(STEERING, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return character < "\x80" ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`;
  });
}

/** Printable, and keeping its direction of writing to itself. @param {string} name */
export const shown = (name) =>
  RIGHT_TO_LEFT.test(name) ? `\u2068${printable(name)}\u2069` : printable(name);

/** @param {number} number */
export const digits = (number) => number.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {(string | false | null | 0 | undefined)[]} phrases @param {string} separator */
export const joined = (phrases, separator = ", ") => phrases.filter(Boolean).join(separator);

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  // C rounds a tie to the even digit, and toFixed rounds it up.
  if (ms < 120_000) return `${((ms % 1000 === 250 ? ms - 1 : ms) / 1000).toFixed(1)}s`;
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, "0")}s`;
}

/** As many digits as tell apart two times that differ by `step`. @param {number} ms */
export function preciseTime(ms, step = 1) {
  const decimals = step >= 1000 ? 0 : step >= 100 ? 1 : step >= 10 ? 2 : 3;
  const rounded = Math.round(ms / 10 ** (3 - decimals)) * 10 ** (3 - decimals);
  if (rounded < 120_000 && step < 30_000) return `${(rounded / 1000).toFixed(decimals)}s`;
  const seconds = ((rounded % 60_000) / 1000).toFixed(decimals).replace(/^\d(?!\d)/, "0$&");
  return `${Math.floor(rounded / 60_000)}m${step >= 60_000 ? "" : `${seconds}s`}`;
}

/** @param {boolean | number} isInferred */
export const inferredMark = (isInferred) => (isInferred ? " (inferred)" : "");

/** @param {Cause} cause @param {string} [name] to call its member by */
export function causeWords({ member, words, inferred, fault }, name) {
  const what = member === null ? words : shown(name ?? member) + words.slice(member.length);
  return what + inferredMark(inferred) + (fault === null ? "" : `, after fault ${fault}`);
}

/** @param {Rebalance} rebalance */
export const tookWords = ({ start_ms, end_ms }) =>
  end_ms === null ? "unfinished" : `took ${duration(end_ms - start_ms)}`;

/** What follows the number of moves. @param {Costs} costs */
export function fewestWords({ moved, fewest_moves }) {
  if (!moved || fewest_moves === null) return "";
  return moved === fewest_moves ? "the fewest possible" : `where ${digits(fewest_moves)} would do`;
}

/** @param {Fault} fault */
export function ruleWords({ rule }) {
  const pairs = Object.entries(rule).map(([key, value]) => {
    const isBare = typeof value === "string" && !value.includes(" ");
    return `${shown(key)}=${shown(isBare ? value : JSON.stringify(value))}`;
  });
  return pairs.join(" ");
}

/** @param {string} time @param {string | null} group */
export const placeWords = (time, group) =>
  `at ${time}${group === null ? "" : ` in ${shown(group)}`}`;

/** @param {RecordedEvent} event */
export const eventWords = ({ what, error }) => joined([printable(what ?? "event"), error], ": ");

/** Connect's connectors and tasks come as partitions whose topic has this prefix. */
export const CONNECTOR = "connector:";

/** @param {string} topic */
export const withoutPrefix = (topic) =>
  topic.startsWith(CONNECTOR) ? topic.slice(CONNECTOR.length) : topic;

/**
 * A name, and what follows it.
 * @param {string} topic @param {number} index @param {string} [name] to call it by
 * @returns {[string, string]}
 */
export function partitionLabel(topic, index, name = withoutPrefix(topic)) {
  if (!topic.startsWith(CONNECTOR)) return [shown(name), `/${index}`];
  return index < 0 ? [`connector ${shown(name)}`, ""] : [`task ${shown(name)}`, `-${index}`];
}

/** @param {number} count @param {Summary} summary of the group that has them */
export function ownedWords(count, { protocol_type }) {
  if (protocol_type !== "connect") return counted(count, "partition");
  return count === 1 ? "1 connector or task" : `${digits(count)} connectors and tasks`;
}
