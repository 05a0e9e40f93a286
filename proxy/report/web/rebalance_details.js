// One rebalance: its cause and costs, what it did to each partition, and its requests.
import { byId, element, fill, fillGradually, gauge } from "./dom.js";
import { REASSIGNMENT } from "./group.js";
import { run, timeOf } from "./run.js";
import { costFigures, figure } from "./summary.js";
import { swatch } from "./theme.js";
import {
  causeWords,
  counted,
  digits,
  duration,
  inferredMark,
  joined,
  printable,
  ruleWords,
  shown,
  tookWords,
} from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Group } from "./group.js" */
/** @typedef {Group["rebalances"][number]} PlacedRebalance */

/** @param {number} first @param {number} count */
const rowsFrom = (first, count) => Array.from({ length: count }, (_, at) => first + at);

/**
 * @param {string} id @param {string} title @param {string[]} headings @param {number[]} rows
 * @param {(row: number) => Child[]} cellsOf
 */
function detailsTable(id, title, headings, rows, cellsOf) {
  const body = element("tbody");
  const more = fillGradually(body, rows, rows.length > 30 ? 16 : 30, (row) =>
    element("tr", ...cellsOf(row).map((cell) => element("td", cell))),
  );
  const head = element("thead", element("tr", ...headings.map((each) => element("th", each))));
  const section = element("section", element("h3", title), element("table", head, body), more);
  section.id = id;
  return rows.length > 0 && section;
}

/** @param {Group} group @param {number} lane */
function memberChip(group, lane) {
  const server = group.members[lane]?.application_server;
  return element(
    "span.member",
    swatch(lane),
    group.memberName(lane),
    server && ` (${shown(server)})`,
  );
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
function reassignmentTable(group, { firstReassignment, reassignments, costs }) {
  const { partition, from, to, pause_ms, reread, flags } = group.reassignments;
  /** @param {number} row */
  const moves = (row) => from[row] >= 0 && from[row] !== to[row];
  const rows = rowsFrom(firstReassignment, reassignments).sort(
    (a, b) =>
      Number(moves(b)) - Number(moves(a)) ||
      (reassignments > 30 ? pause_ms[b] - pause_ms[a] : 0) ||
      partition[a] - partition[b],
  );
  const headings = ["Partition", "Change", "Owner", "Pause", "Read again", "Length of pause"];
  return detailsTable("reassignments", "Partitions", headings, rows, (row) => [
    group.partitionName(partition[row]),
    moves(row)
      ? "moved"
      : from[row] >= 0
        ? "kept"
        : flags[row] & REASSIGNMENT.isFirst
          ? "first assigned"
          : "assigned",
    element(
      "span",
      moves(row) && memberChip(group, from[row]),
      moves(row) && " \u2192 ",
      memberChip(group, to[row]),
    ),
    reassignmentPauseWords(group, row),
    reread[row] >= 0 && digits(reread[row]),
    pause_ms[row] > 0 && gauge(0, pause_ms[row] / costs.longest_pause_ms),
  ]);
}

/** @param {Group} group @param {PlacedRebalance} rebalance */
function requestTable(group, { firstStep, steps, steps_left_out, start_ms, end_ms }) {
  const { member, asked_ms, delivered_ms, api, error, generation, fault } = group.steps;
  const rows = rowsFrom(firstStep, steps).sort((a, b) => asked_ms[a] - asked_ms[b]);
  const first = Math.min(start_ms, asked_ms[rows[0]]);
  const last = rows.reduce(
    (latest, row) => Math.max(latest, asked_ms[row], delivered_ms[row]),
    Math.max(end_ms ?? run.end_ms, first + 1),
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
  const title = joined(
    ["Requests", steps_left_out && `(${digits(steps_left_out)} later ones are left out)`],
    " ",
  );
  const headings = [
    "Sent",
    "Member",
    "Request",
    "Answer",
    "Waited",
    `Over ${duration(last - first)}`,
  ];
  return detailsTable("requests", title, headings, rows, (row) => [
    `${asked_ms[row] < start_ms ? "-" : "+"}${duration(Math.abs(asked_ms[row] - start_ms))}`,
    memberChip(group, member[row]),
    group.names.apis[api[row]] ?? `API ${api[row]}`,
    answerOf(row),
    delivered_ms[row] > 0 && duration(delivered_ms[row] - asked_ms[row]),
    gauge(share(asked_ms[row]), share(delivered_ms[row] || last)),
  ]);
}

/** @param {Rebalance} rebalance */
function causeNotes({ cause, also, is_shutdown }) {
  const fault = run.faults.find(({ id }) => id === cause.fault);
  const others = element("ul.rows");
  const more = fillGradually(others, also, 3, (each) =>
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
function rebalanceFigures({ partitions }, rebalance) {
  const { end_ms, slowest, slowest_ms, members, generation, costs, first_assigned, protocol } =
    rebalance;
  const remaining = joined(
    [members ? "" : "no member remained", generation !== null && `in generation ${generation}`],
    " ",
  );
  return [
    slowest !== null && members !== 1 && figure("Slowest", shown(slowest), duration(slowest_ms)),
    first_assigned > 0 && figure("Assigned for the first time", digits(first_assigned)),
    ...(protocol === "other"
      ? []
      : costFigures(costs, `of ${counted(partitions.length, "partition")}`)),
    end_ms !== null && figure("Members", digits(members), remaining),
  ];
}

/** @param {Group} group @param {number} index of the rebalance, or -1 if the group had none */
export function showDetails(group, index) {
  const rebalance = group.rebalances[index];
  if (!rebalance) {
    byId("details-heading").textContent = "No rebalance was seen.";
    fill(byId("details-body"), []);
    return;
  }
  const { number, start_ms, cause, protocol } = rebalance;
  fill(byId("details-heading"), [
    element("small", `Rebalance ${number} at ${timeOf(start_ms)}, ${tookWords(rebalance)}: `),
    causeWords(cause),
  ]);
  fill(byId("details-body"), [
    protocol !== group.summary.protocol && element("p", `The group was ${protocol} then.`),
    ...causeNotes(rebalance),
    element("dl.figures", ...rebalanceFigures(group, rebalance)),
    reassignmentTable(group, rebalance),
    requestTable(group, rebalance),
  ]);
}
