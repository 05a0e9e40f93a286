// What each member had, and when it was in the group at all.
import { ROLES, orEnd } from "./group.js";
import { run } from "./run.js";

/** @import { Group } from "./group.js" */
/** @typedef {{lane: number, from: number, to: number}} Stay */
/** @typedef {Stay & {counts: number[]}} Holding its tasks in each role, and then its partitions */

export const PARTITIONS_HELD = ROLES.length;
const DEPARTURES = ["left", "evicted", "session-expired", "poll-interval", "fenced", "unknown"];

/** @param {Group} group */
export function findOwnedCounts({ members, ownershipSpans, tasks }) {
  /** @type {Map<number, number[]>[]} By member and time, how each count changes. */
  const changes = members.map(() => new Map());
  /** @param {Table} table @param {number} row @param {number} kind @param {number} count */
  const hold = ({ member, from_ms, to_ms }, row, kind, count) => {
    const byTime = changes[member[row]];
    for (const [at, sign] of byTime
      ? [
          [from_ms[row], 1],
          [orEnd(to_ms[row]), -1],
        ]
      : []) {
      const change = byTime.get(at) ?? [0, 0, 0, 0];
      change[kind] += sign * count;
      byTime.set(at, change);
    }
  };
  // One assignment is a run of rows that differ only in the partition.
  const { member, from_ms, to_ms } = ownershipSpans;
  for (let row = 0, end = 0; row < member.length; row = end) {
    while (
      member[end] === member[row] &&
      from_ms[end] === from_ms[row] &&
      to_ms[end] === to_ms[row]
    )
      end++;
    hold(ownershipSpans, row, PARTITIONS_HELD, end - row);
  }
  tasks.role.forEach((role, row) => hold(tasks, row, role, 1));

  /** @type {Holding[]} */
  const ownedCounts = [];
  changes.forEach((byTime, lane) => {
    const moments = [...byTime].filter(([, by]) => by.some(Boolean)).sort((a, b) => a[0] - b[0]);
    let counts = [0, 0, 0, 0];
    moments.forEach(([from, by], index) => {
      counts = counts.map((count, kind) => count + by[kind]);
      if (counts.some(Boolean)) ownedCounts.push({ lane, from, to: moments[index + 1][0], counts });
    });
  });
  return ownedCounts;
}

/** From a call that gave it a generation to the cause that tells of its going. @param {Group} group */
export function findStays({ members, memberLanes, rebalances, steps }) {
  /** @type {number[][]} */
  const departures = members.map(() => []);
  for (const { kind, member, at_ms } of rebalances.flatMap((each) => [each.cause, ...each.also])) {
    const lane = memberLanes.get(member ?? "");
    if (lane !== undefined && DEPARTURES.includes(kind)) departures[lane].push(at_ms);
  }
  /** @type {Stay[]} */
  const stays = [];
  const until = members.map(() => -Infinity);
  steps.member.forEach((lane, row) => {
    const from = steps.asked_ms[row];
    const wasAccepted = steps.delivered_ms[row] && !steps.error[row] && steps.generation[row] >= 0;
    if (!wasAccepted || !(from > until[lane])) return;
    until[lane] = departures[lane].find((at) => at > from) ?? run.end_ms;
    stays.push({ lane, from, to: until[lane] });
  });
  return stays;
}
