// One rebalance: its cause and costs, what it did to each partition, and its requests.
import { byId, element, fillGradually, gauge, refill, table, titled } from "./dom.js";
import { REASSIGNMENT } from "./group.js";
import { run, timeOf } from "./run.js";
import { costFigures, figure } from "./summary.js";
import { swatch } from "./theme.js";
import {
  causeWords,
  digits,
  duration,
  inferredMark,
  joined,
  ownedWords,
  printable,
  ruleWords,
  shown,
  tookWords,
} from "./words.js";

/** @import { TableHead } from "./dom.js" */
/** @import { Group } from "./group.js" */
/** @typedef {Group["rebalances"][number]} PlacedRebalance */

/** @param {number} first @param {number} count */
const rowsFrom = (first, count) => Array.from({ length: count }, (_, at) => first + at);

/** A table a little too long is shown whole. @param {number} rows */
const fewOf = (rows) => (rows > 30 ? 16 : 30);

/** @param {Group} group @param {number} lane */
function memberChip(group, lane) {
  const server = group.members[lane]?.application_server;
  const chip = element(
    "span.member",
    swatch(lane),
    group.shortMemberName(lane),
    server && ` (${shown(server)})`,
  );
  return titled(chip, group.wholeMemberName(lane));
}

/** @param {Group} group @param {number} row */
function reassignmentPauseWords({ reassignments, members }, row) {
  const flags = reassignments.flags[row];
  const overlap = reassignments.overlap_ms[row];
  let words = `paused ${duration(reassignments.pause_ms[row])}${inferredMark(flags & REASSIGNMENT.inferred)}`;
  if (!(flags & REASSIGNMENT.paused)) words = "no pause";
  else if (members[reassignments.to[row]]?.bypasses) words = "paused for a time not seen here";
  else if (flags & REASSIGNMENT.awaitsFetch) words = "paused, and not fetched since";
  return joined([words, overlap && `two readers for ${duration(overlap)}`]);
}

/** Moves come first, and of many, the longest pauses. @param {Group} group @param {PlacedRebalance} rebalance */
function reassignmentTable(group, { number, firstReassignment, reassignments, costs }) {
  const { partition, from, to, pause_ms, reread, flags } = group.reassignments;
  /** @param {number} row */
  const moves = (row) => from[row] >= 0 && from[row] !== to[row];
  const rows = rowsFrom(firstReassignment, reassignments).sort(
    (a, b) =>
      Number(moves(b)) - Number(moves(a)) ||
      (reassignments > 30 ? pause_ms[b] - pause_ms[a] : 0) ||
      partition[a] - partition[b],
  );
  const noun = group.summary.protocol_type === "connect" ? "Task" : "Partition";
  const headings = [noun, "Change", "Owner", "Pause", "Read again", "Length of pause"];
  const head = {
    id: "reassignments",
    key: `${number} ${group.key}`,
    title: `${noun}s`,
    few: fewOf(reassignments),
    headings,
  };
  return table(head, rows, (row) => [
    titled(
      element("span.partition", ...group.shortPartitionLabel(partition[row])),
      group.wholePartitionName(partition[row]),
    ),
    moves(row)
      ? "moved"
      : from[row] >= 0
        ? "kept"
        : flags[row] & REASSIGNMENT.isFirst
          ? "first assigned"
          : "assigned",
    element(
      "span.owners",
      moves(row) && memberChip(group, from[row]),
      element("span", moves(row) && " \u2192 ", memberChip(group, to[row])),
    ),
    reassignmentPauseWords(group, row),
    reread[row] >= 0 && digits(reread[row]),
    pause_ms[row] > 0 && gauge(0, pause_ms[row] / costs.longest_pause_ms),
  ]);
}

/**
 * @param {Group} group @param {TableHead} head @param {number[]} rows of the group's steps
 * @param {{from: number, to: number}} stretch @param {(at_ms: number) => string} timeWords
 */
export function requestTable(group, head, rows, { from, to }, timeWords) {
  const { member, asked_ms, delivered_ms, api, error, generation, fault } = group.steps;
  rows.sort((a, b) => asked_ms[a] - asked_ms[b]);
  const first = Math.min(from, asked_ms[rows[0]]);
  const last = rows.reduce(
    (latest, row) => Math.max(latest, asked_ms[row], delivered_ms[row]),
    Math.max(to, first + 1),
  );
  /** @param {number} at */
  const share = (at) => (at - first) / (last - first);
  /** @param {number} row */
  const answerOf = (row) =>
    element(
      "span",
      !delivered_ms[row] && element("b", "never answered"),
      delivered_ms[row] > 0 &&
        error[row] !== 0 &&
        element("code", group.names.errors[error[row]] ?? `error ${error[row]}`),
      delivered_ms[row] > 0 &&
        !error[row] &&
        (generation[row] < 0 ? "ok" : `generation ${generation[row]}`),
      fault[row] >= 0 && element("span.badge.fault", `Fault ${fault[row]}`),
    );
  const headings = [
    "Sent",
    "Member",
    "Request",
    "Answer",
    "Waited",
    `Over ${duration(last - first)}`,
  ];
  return table({ ...head, headings }, rows, (row) => [
    timeWords(asked_ms[row]),
    memberChip(group, member[row]),
    group.names.apis[api[row]] ?? `API ${api[row]}`,
    answerOf(row),
    delivered_ms[row] > 0 && duration(delivered_ms[row] - asked_ms[row]),
    gauge(share(asked_ms[row]), share(delivered_ms[row] || last)),
  ]);
}

/** @param {Group} group @param {PlacedRebalance} rebalance */
function rebalanceRequests(group, { number, firstStep, steps, steps_left_out, start_ms, end_ms }) {
  const title = joined(
    ["Requests", steps_left_out && `(${digits(steps_left_out)} later ones are left out)`],
    " ",
  );
  return requestTable(
    group,
    { id: "requests", key: `${number} ${group.key}`, title, few: fewOf(steps) },
    rowsFrom(firstStep, steps),
    { from: start_ms, to: end_ms ?? run.end_ms },
    (at) => `${at < start_ms ? "-" : "+"}${duration(Math.abs(at - start_ms))}`,
  );
}

/** @param {Group} group @param {Rebalance} rebalance */
function causeNotes(group, { number, cause, also, is_shutdown }) {
  const fault = run.faults.find(({ id }) => id === cause.fault);
  const others = element("ul.rows");
  const more = fillGradually(`also ${number} ${group.key}`, others, also, 3, (each) =>
    element("li", `meanwhile ${causeWords(each)}`),
  );
  return [
    fault &&
      element(
        "p",
        element("span.badge.fault", `Fault ${fault.id}`),
        element("code", ruleWords(fault)),
      ),
    cause.reason && element("p", "it said: ", element("q", printable(cause.reason))),
    is_shutdown &&
      element("p", "kafault was ending the command, so the totals leave this one out."),
    others,
    more,
  ];
}

/** @param {Group} group @param {Rebalance} rebalance */
function rebalanceFigures({ partitions, shortMembers, summary }, rebalance) {
  const { end_ms, slowest, slowest_ms, members, generation, costs, first_assigned, protocol } =
    rebalance;
  const remaining = joined(
    [members ? "" : "no member remained", generation !== null && `in generation ${generation}`],
    " ",
  );
  return [
    slowest !== null &&
      members !== 1 &&
      titled(
        figure("Slowest", shown(shortMembers.get(slowest) ?? slowest), duration(slowest_ms)),
        shown(slowest),
      ),
    first_assigned > 0 && figure("Assigned for the first time", digits(first_assigned)),
    ...(protocol === "other" && !partitions.length
      ? []
      : costFigures(costs, `of ${ownedWords(partitions.length, summary)}`)),
    end_ms !== null && figure("Members", digits(members), remaining),
  ];
}

/** @param {Group} group @param {number} index of the rebalance @param {string} absence what to say if there is none */
export function showDetails(group, index, absence) {
  const rebalance = group.rebalances[index];
  if (!rebalance) {
    refill(byId("details-heading"), [absence]);
    refill(byId("details-body"), []);
    return;
  }
  const { number, start_ms, cause, protocol } = rebalance;
  refill(byId("details-heading"), [
    element("small", `Rebalance ${number} at ${timeOf(start_ms)}, ${tookWords(rebalance)}: `),
    causeWords(cause),
  ]);
  refill(byId("details-body"), [
    protocol !== group.summary.protocol && element("p", `The group was ${protocol} then.`),
    ...causeNotes(group, rebalance),
    element("dl.figures", ...rebalanceFigures(group, rebalance)),
    reassignmentTable(group, rebalance),
    rebalanceRequests(group, rebalance),
  ]);
}
