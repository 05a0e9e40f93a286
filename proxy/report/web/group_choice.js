// The tabs or the menu of groups, which mark those where something has happened unseen.
import { button, byId, element, refill, titled } from "./dom.js";
import { shortNames } from "./names.js";
import { allDiagnoses, allFindings, firedFaults, groupKey, run } from "./run.js";
import { counted, joined, shown } from "./words.js";

const MOST_TABS = 5;

/** By group's key, the `happenings` that the reader has had in view. @type {Map<string, string>} */
const seen = new Map();

/** Changes with each rebalance, finding, diagnosis and fault. @param {Run["groups"][number]} group */
function happenings({ id, rebalances }) {
  const subjects = [...allFindings, ...allDiagnoses].filter(({ group }) => group === id);
  const lastFault = firedFaults.filter(({ rule }) => rule.group === id).at(-1);
  return [rebalances, subjects.length, lastFault?.id].join();
}

for (const group of run.groups) seen.set(groupKey(group), happenings(group));

/** @param {string} chosenKey @param {(key: string) => void} choose */
export function showGroupChoice(chosenKey, choose) {
  const names = shortNames(run.groups.map(({ id }) => id));
  const entries = run.groups.map((group) => {
    const key = groupKey(group);
    const now = happenings(group);
    if (key === chosenKey) seen.set(key, now);
    return {
      ...group,
      key,
      name: shown(names.get(group.id) ?? ""),
      hasNews: seen.get(key) !== now,
    };
  });
  if (entries.length <= MOST_TABS) {
    const tabs = entries.map(({ id, protocol, key, name, hasNews }) => {
      const tab = button(
        ".tab",
        () => choose(key),
        name,
        protocol === "assign" && element("small", " readers"),
        hasNews && element("span.badge.news", "new"),
      );
      return Object.assign(titled(tab, shown(id)), { ariaPressed: String(key === chosenKey) });
    });
    refill(byId("groups"), tabs.length > 1 ? tabs : []);
    return;
  }
  const options = entries.map(({ id, protocol, key, name, hasNews }) =>
    titled(
      new Option(`${hasNews ? "new: " : ""}${name} (${protocol})`, key, key === chosenKey),
      shown(id),
    ),
  );
  const menu = element("select", ...options);
  menu.ariaLabel = "Group";
  menu.addEventListener("change", () => choose(/** @type {HTMLSelectElement} */ (menu).value));
  const news = entries.filter(({ hasNews }) => hasNews).length;
  refill(byId("groups"), [
    element(
      "small",
      joined([counted(entries.length, "group"), news && `${news} with something new`]),
    ),
    menu,
  ]);
}
