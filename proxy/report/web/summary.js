// The choice of group, and what the chosen one cost in all.
import { button, byId, element, fill } from "./dom.js";
import { run, timeOf } from "./run.js";
import { counted, digits, duration, fewestWords, joined, printable, shown } from "./words.js";

/** @import { Group } from "./group.js" */

const MOST_TABS = 5;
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

/** @param {(index: number) => void} choose */
export function showGroupChoice(choose) {
  if (run.groups.length <= MOST_TABS) {
    const tabs = run.groups.map(({ id }, index) => button(".tab", () => choose(index), shown(id)));
    fill(byId("groups"), run.groups.length > 1 ? tabs : []);
    return;
  }
  const menu = document.createElement("select");
  menu.ariaLabel = "Group";
  for (const { id, protocol } of run.groups) menu.add(new Option(`${shown(id)} (${protocol})`));
  menu.addEventListener("change", () => choose(menu.selectedIndex));
  fill(byId("groups"), [element("small", counted(run.groups.length, "group")), menu]);
}

/** @param {Summary} summary */
function placementNotes({ unseen, idle, coordinators, read_records, protocol }) {
  const names = idle.map(({ member, ms }) => `${shown(member)} for ${duration(ms)}`);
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
export function showSummary({ index, summary }) {
  const { id, protocol, protocol_type, assignor, totals, rack_locality } = summary;
  byId("groups")
    .querySelectorAll("button")
    .forEach((tab, each) => (tab.ariaPressed = String(each === index)));
  for (const menu of byId("groups").querySelectorAll("select")) menu.selectedIndex = index;
  const detail = protocol === "other" ? protocol_type : assignor;
  fill(byId("group-name"), [
    `Group ${shown(id)} `,
    element("small", joined([protocol, detail && shown(detail)])),
  ]);
  const shares = Object.entries(rack_locality).flatMap(([what, share]) =>
    share === null ? [] : [{ percent: `${Math.round(100 * share)}%`, what }],
  );
  const bytes = shares[1] && `${shares[1].percent} of ${shares[1].what}`;
  fill(byId("totals"), [
    figure("Rebalances", digits(totals.rebalances), `took ${duration(totals.rebalancing_ms)}`),
    ...(protocol === "other"
      ? []
      : costFigures(totals, totals.paused ? `for ${duration(totals.pause_ms)} in all` : "")),
    shares[0] &&
      figure(
        "From the member's own rack",
        shares[0].percent,
        joined([`of ${shares[0].what}`, bytes]),
      ),
  ]);
  fill(byId("notes"), placementNotes(summary));
}
