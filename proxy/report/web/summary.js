// What the chosen group cost in all.
import { byId, element, refill } from "./dom.js";
import { timeOf } from "./run.js";
import { counted, digits, duration, fewestWords, joined, printable, shown } from "./words.js";

/** @import { Group } from "./group.js" */

const MOST_IDLE_NAMES = 8;

/** @param {string} name @param {string} value @param {string | false} [aside] */
export const figure = (name, value, aside) =>
  element(
    "div",
    element("dt", name),
    element("dd", element("b", value), aside && element("small", ` ${aside}`)),
  );

/** What a group's figures and a rebalance's have in common. @param {Costs} costs @param {string} pausedAside */
export function costFigures(costs, pausedAside) {
  return [
    figure("Moved", digits(costs.moved), fewestWords(costs)),
    figure("Paused", digits(costs.paused), pausedAside),
    costs.longest_pause_ms > 0 && figure("Longest pause", duration(costs.longest_pause_ms)),
    costs.reread !== null && figure("Records fetched again", digits(costs.reread)),
    costs.longest_overlap_ms > 0 && figure("Two readers for", duration(costs.longest_overlap_ms)),
  ];
}

/** @param {Group} group */
function placementNotes({ summary, shortMembers }) {
  const { unseen, idle, coordinators, read_records, protocol } = summary;
  const names = idle.map(
    ({ member, ms }) => `${shown(shortMembers.get(member) ?? member)} for ${duration(ms)}`,
  );
  if (names.length > MOST_IDLE_NAMES)
    names.splice(MOST_IDLE_NAMES, Infinity, `and ${names.length - MOST_IDLE_NAMES} more`);
  const last = coordinators[coordinators.length - 1];
  return [
    ...unseen.map(({ message }) =>
      element("li.unseen", element("b", "Not seen: "), printable(message)),
    ),
    !read_records && protocol !== "other" && element("li.unseen", "No record was read."),
    idle.length > 0 && element("li", `Idle, with no partition: ${names.join(", ")}`),
    coordinators.length > 1 &&
      element(
        "li",
        `The coordinator moved ${counted(coordinators.length - 1, "time")}, `,
        `last to broker ${last.broker} at ${timeOf(last.from_ms)}`,
      ),
  ];
}

/** @param {Group} group */
export function showSummary(group) {
  const { summary, partitions } = group;
  const { id, protocol, protocol_type, assignor, totals, rack_locality } = summary;
  const areReaders = protocol === "assign";
  const detail = protocol === "other" ? protocol_type : assignor;
  refill(byId("group-name"), [
    `${areReaders ? "Readers" : "Group"} ${shown(id)} `,
    element("small", joined([protocol, detail && shown(detail)])),
  ]);
  const shares = Object.entries(rack_locality).flatMap(([what, share]) =>
    share === null ? [] : [{ percent: `${Math.round(100 * share)}%`, what }],
  );
  const bytes = shares[1] && `${shares[1].percent} of ${shares[1].what}`;
  refill(byId("totals"), [
    !areReaders &&
      figure("Rebalances", digits(totals.rebalances), `took ${duration(totals.rebalancing_ms)}`),
    ...(protocol === "other" && !partitions.length
      ? []
      : costFigures(totals, totals.paused ? `for ${duration(totals.pause_ms)} in all` : "").slice(
          Number(areReaders),
        )),
    shares[0] &&
      figure(
        "From the member's own rack",
        shares[0].percent,
        joined([`of ${shares[0].what}`, bytes]),
      ),
  ]);
  refill(byId("notes"), placementNotes(group));
}
