// The run as a whole. A live page loads it again with each update.
import { duration } from "./words.js";

/** @type {Run} */
export let run;
/** The text of each group's data, which is parsed only when the group is shown. @type {string[]} */
export let groupTexts;
/** Failures come first. @type {CheckedFinding[]} */
export let allFindings;
/** @type {(Diagnosis & Evidence)[]} */
export let allDiagnoses;
/** @type {FiredFault[]} */
export let firedFaults;

/** @param {number} at_ms */
export const timeOf = (at_ms) => duration(Math.max(at_ms - run.start_ms, 0));

/**
 * Gives each the span of its events, and a key that stays the same when others are added.
 * @template {Finding | Diagnosis} Item
 * @param {Item[]} items @param {(item: Item) => string} stemOf @returns {(Item & Evidence)[]}
 */
function withEvidence(items, stemOf) {
  const counts = new Map();
  return items.map((item) => {
    const stem = stemOf(item);
    const count = (counts.get(stem) ?? 0) + 1;
    counts.set(stem, count);
    const times = [item.at_ms, ...item.events.map(({ at_ms }) => at_ms)];
    const key = count > 1 ? `${stem}.${count}` : stem;
    return { ...item, key, from: Math.min(...times), to: Math.max(...times) };
  });
}

/** @param {string[]} sections the run's text, and then each group's */
export function loadRun([text, ...rest]) {
  run = JSON.parse(text);
  groupTexts = rest;
  const findings = ["fail", "warn"].flatMap((verdict) =>
    run.checks
      .filter((check) => check.verdict === verdict)
      .flatMap((check) => check.findings.map((finding) => ({ ...finding, check }))),
  );
  allFindings = withEvidence(
    findings,
    ({ check, events }) => `${check.name}-${events[0]?.line ?? 0}`,
  );
  allDiagnoses = withEvidence(
    run.diagnoses ?? [],
    ({ kind, group }) => `${kind}-${group ?? "all"}`,
  );
  firedFaults = run.faults.flatMap((fault) => {
    const from = fault.first_hit_ms;
    // A kill lasts until it is ended, however long ago it last cut a connection.
    const to = fault.end_ms ?? (fault.rule.kill ? run.end_ms : fault.last_hit_ms);
    return from === null ? [] : [{ ...fault, from, to: Math.max(to ?? from, from) }];
  });
}

/** Readers may commit under the id of a group. @param {{id: string, protocol: string}} group */
export const groupKey = ({ id, protocol }) =>
  `${protocol === "assign" ? "readers" : "group"}=${id}`;

/** @param {Subject} subject */
export const membersOf = (subject) =>
  "check" in subject ? (subject.member === null ? [] : [subject.member]) : subject.members;

/** The place in `run.groups` of the group that it is about, or -1. @param {Subject} subject */
export function groupIndexOf(subject) {
  const places = run.groups.flatMap(({ id }, index) => (id === subject.group ? [index] : []));
  const names = membersOf(subject);
  /** @param {number} index */
  const hasMember = (index) =>
    /** @type {GroupData} */ (JSON.parse(groupTexts[index])).members.some(({ name }) =>
      names.includes(name),
    );
  return (places.length > 1 ? places.find(hasMember) : undefined) ?? places[0] ?? -1;
}

loadRun(
  Array.from(
    document.querySelectorAll("script[type='application/json']"),
    (each) => each.textContent ?? "",
  ),
);

/** @typedef {{key: string, from: number, to: number}} Evidence */
/** @typedef {Finding & Evidence & {check: Check}} CheckedFinding */
/** @typedef {CheckedFinding | (Diagnosis & Evidence)} Subject what the evidence is shown of */
/** @typedef {Fault & {from: number, to: number}} FiredFault */
