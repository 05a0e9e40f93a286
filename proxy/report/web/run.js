// The run as a whole.
import { byId } from "./dom.js";
import { duration } from "./words.js";

/** @param {string} id */
export const readData = (id) => JSON.parse(byId(id).textContent ?? "");

/** @type {Run} */
export const run = readData("run");

/** @param {number} at_ms */
export const timeOf = (at_ms) => duration(Math.max(at_ms - run.start_ms, 0));

/** Failures come first. */
export const allFindings = ["fail", "warn"].flatMap((verdict) =>
  run.checks
    .filter((check) => check.verdict === verdict)
    .flatMap((check) => check.findings.map((finding) => ({ ...finding, check }))),
);

/** Those that fired. A kill lasts until it is ended, however long ago it last cut a connection. */
export const firedFaults = run.faults.flatMap((fault) => {
  const from = fault.first_hit_ms;
  const to = fault.end_ms ?? (fault.rule.kill ? run.end_ms : fault.last_hit_ms);
  return from === null ? [] : [{ ...fault, from, to: Math.max(to ?? from, from) }];
});

/** @typedef {typeof allFindings[number]} CheckedFinding */
/** @typedef {typeof firedFaults[number]} FiredFault */
