// One group's data, unpacked and arranged by lane.
import { shortNames } from "./names.js";
import { unpack } from "./packed.js";
import { allFindings, firedFaults, groupKey, groupTexts, run } from "./run.js";
import { Spans } from "./spans.js";
import { CONNECTOR, causeWords, partitionLabel, shown, withoutPrefix } from "./words.js";

export const REASSIGNMENT = { isFirst: 1, paused: 2, awaitsFetch: 4, inferred: 8 };
export const ROLES = ["active", "standby", "warm-up"];

/** A time from a table, where what has not ended is negative. @param {number} at_ms */
export const orEnd = (at_ms) => (at_ms < 0 ? run.end_ms : at_ms);

export class Group {
  /** @param {number} index */
  constructor(index) {
    /** @type {GroupData} */
    const data = JSON.parse(groupTexts[index]);
    this.index = index;
    this.key = groupKey(data.summary);
    this.summary = data.summary;
    this.members = data.members;
    this.partitions = data.partitions;
    this.subtopologies = data.subtopologies;
    this.names = data.names;
    this.ownershipSpans = unpack(data.ownershipSpans);
    this.reassignments = unpack(data.reassignments);
    this.stalls = unpack(data.stalls);
    this.steps = unpack(data.steps);
    this.tasks = unpack(data.tasks);
    this.lag = data.lag && unpack(data.lag);
    this.shortMembers = shortNames(this.members.map(({ name }) => name));
    this.shortTopics = shortNames(this.partitions.map(([topic]) => withoutPrefix(topic)));
    let reassignments = 0;
    let steps = 0;
    this.rebalances = data.rebalances.map((each) => ({
      ...each,
      firstReassignment: (reassignments += each.reassignments) - each.reassignments,
      firstStep: (steps += each.steps) - each.steps,
    }));
    this.memberLanes = new Map(this.members.map(({ name }, lane) => [name, lane]));
    this.owners = this.findOwners();
    this.pauses = this.findPauses();
    this.overlaps = this.findOverlaps();
    this.faults = firedFaults
      .filter(({ rule }) => (rule.group ?? this.summary.id) === this.summary.id)
      .map((fault) => ({ ...fault, victims: this.victimsOf(fault) }));
    this.findings = allFindings.filter(({ group }) => group === this.summary.id);
  }

  findOwners() {
    const { partition, from_ms, to_ms } = this.ownershipSpans;
    const owners = new Spans(
      this.partitions.length,
      partition.length,
      (row) => partition[row],
      (row) => from_ms[row],
      (row) => orEnd(to_ms[row]),
    );
    return this.summary.protocol === "share" ? owners.stack() : owners;
  }

  /** The rows after the reassignments' own stand for the stalls. */
  findPauses() {
    const { partition, pause_ms, resumed_ms } = this.reassignments;
    const { stalls } = this;
    const moves = partition.length;
    return new Spans(
      this.partitions.length,
      moves + stalls.partition.length,
      (row) => {
        if (row >= moves) return stalls.partition[row - moves];
        return pause_ms[row] > 0 ? partition[row] : -1;
      },
      (row) => (row < moves ? resumed_ms[row] - pause_ms[row] : stalls.from_ms[row - moves]),
      (row) => (row < moves ? resumed_ms[row] : stalls.to_ms[row - moves]),
    );
  }

  /** From a new owner's first fetch to an earlier owner's last, by row of the reassignments. */
  findOverlaps() {
    const { partition, resumed_ms, overlap_ms } = this.reassignments;
    return new Spans(
      this.partitions.length,
      partition.length,
      (row) => (overlap_ms[row] > 0 && resumed_ms[row] > 0 ? partition[row] : -1),
      (row) => resumed_ms[row],
      (row) => resumed_ms[row] + overlap_ms[row],
    );
  }

  /**
   * The lane of a partition, a connector or a task; or -1.
   * @param {Pick<Finding, "topic" | "partition" | "connector" | "task">} place
   */
  laneOf({ topic, partition, connector, task }) {
    const [name, index] =
      connector === undefined ? [topic, partition] : [CONNECTOR + connector, task ?? -1];
    return this.partitions.findIndex((each) => each[0] === name && each[1] === index);
  }

  /** The lanes of the members that a fault was aimed at. @param {Fault} fault */
  victimsOf({ id, rule }) {
    const aim = rule.member;
    if (typeof aim !== "string") return [];
    const named = this.memberLanes.get(aim);
    if (named !== undefined) return [named];
    // "leader" and "owner:..." name no one, but what came of a kill does.
    const causes = this.rebalances.flatMap(({ cause, also }) => [cause, ...also]);
    const killed = rule.kill && causes.find((cause) => cause.fault === id)?.member;
    return this.members.flatMap(({ name, client_id, instance_id, member_ids }, lane) => {
      const isAimedAt = killed
        ? name === killed
        : [client_id, instance_id, ...member_ids].includes(aim);
      return isAimedAt ? [lane] : [];
    });
  }

  /** @param {number} lane */
  wholeMemberName(lane) {
    return shown(this.members[lane]?.name ?? "?");
  }

  /** @param {number} lane */
  shortMemberName(lane) {
    return shown(this.shortMembers.get(this.members[lane]?.name) ?? "?");
  }

  /** @param {number} lane */
  wholePartitionName(lane) {
    return partitionLabel(...this.partitions[lane]).join("");
  }

  /** @param {number} lane */
  shortPartitionLabel(lane) {
    const [topic, index] = this.partitions[lane];
    return partitionLabel(topic, index, this.shortTopics.get(withoutPrefix(topic)));
  }

  /** @param {Cause} cause */
  shortCause(cause) {
    return causeWords(cause, this.shortMembers.get(cause.member ?? ""));
  }

  /** From the first of its pauses, which may precede it, to the last. @param {number} index */
  extentOf(index) {
    const { start_ms, end_ms, firstReassignment, reassignments } = this.rebalances[index];
    const { pause_ms, resumed_ms, overlap_ms } = this.reassignments;
    let from = start_ms;
    let to = end_ms ?? run.end_ms;
    for (let row = firstReassignment; row < firstReassignment + reassignments; row++) {
      if (!resumed_ms[row] || !(pause_ms[row] || overlap_ms[row])) continue;
      from = Math.min(from, resumed_ms[row] - pause_ms[row]);
      to = Math.max(to, resumed_ms[row] + overlap_ms[row]);
    }
    return { from, to };
  }

  /** The rebalance that a row of the reassignments belongs to, or -1. @param {number} row */
  rebalanceOf(row) {
    return this.rebalances.findIndex((each) => row < each.firstReassignment + each.reassignments);
  }

  /** The one to show first: after a fault if any was, and doing the most harm. -1 if none. */
  mostTelling() {
    const weights = this.rebalances.map(({ is_shutdown, end_ms, cause, costs }) => {
      if (is_shutdown) return -1;
      if (end_ms === null) return Infinity;
      const harm = Math.max(
        costs.longest_rebalance_ms * Number(!!costs.paused),
        costs.longest_pause_ms,
      );
      return harm + (cause.fault === null ? 0 : run.end_ms - run.start_ms);
    });
    return weights.indexOf(weights.reduce((a, b) => Math.max(a, b), -1));
  }
}
