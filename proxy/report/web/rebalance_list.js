// The rebalances as a list of buttons. It is one stop for Tab, and the arrows move within it.
import { button, byId, element, fill, gauge, refill, titled } from "./dom.js";
import { timeOf } from "./run.js";
import { causeWords, digits, joined, tookWords } from "./words.js";

/** @import { Group } from "./group.js" */

/** A storm may have far more rebalances than a browser can lay out in good time. */
const LIST_PAGE = 1000;

export class RebalanceList {
  /** @param {(index: number) => void} select */
  constructor(select) {
    this.select = select;
    /** @type {Group | undefined} */
    this.group = undefined;
    this.first = 0;
    this.selected = -1;
    this.list = element("ol");
    this.list.ariaLabel = "Rebalances";
    this.list.addEventListener("keydown", (event) => {
      const last = (this.group?.rebalances.length ?? 0) - 1;
      const { selected } = this;
      /** @type {Record<string, number>} */
      const targets = { ArrowUp: selected - 1, ArrowDown: selected + 1, Home: 0, End: last };
      if (!(event.key in targets)) return;
      event.preventDefault();
      select(targets[event.key]);
    });
    fill(byId("rebalances"), [this.list]);
  }

  /** @param {Group} group @param {number} index */
  entry(group, index) {
    const { rebalances, partitions } = group;
    const rebalance = rebalances[index];
    const { paused } = rebalance.costs;
    const facts = [
      `at ${timeOf(rebalance.start_ms)}`,
      tookWords(rebalance),
      paused && `${digits(paused)} of ${digits(partitions.length)} paused`,
      rebalance.is_shutdown && "at shutdown",
    ];
    const made = button(
      ".entry",
      () => this.select(index),
      element("b", `${rebalance.number} `),
      titled(
        element("span.cause", `${group.shortCause(rebalance.cause)} `),
        causeWords(rebalance.cause),
      ),
      element("small", joined(facts)),
      paused > 0 && gauge(0, paused / partitions.length),
    );
    return element("li", this.mark(made, index));
  }

  /** @param {HTMLElement} entry @param {number} index */
  mark(entry, index) {
    const tabIndex = index === Math.max(this.selected, 0) ? 0 : -1;
    return Object.assign(entry, { tabIndex, ariaCurrent: index === this.selected ? "true" : null });
  }

  /** @param {Group} group */
  rebuild(group) {
    const { first } = this;
    const count = group.rebalances.length;
    const end = Math.min(first + LIST_PAGE, count);
    /** @param {number} index @param {string} text */
    const turner = (index, text) =>
      element(
        "li",
        button(".link", () => this.select(index), text),
      );
    refill(this.list, [
      first > 0 && turner(first - 1, `${digits(first)} earlier`),
      ...Array.from({ length: end - first }, (_, at) => this.entry(group, first + at)),
      end < count && turner(end, `${digits(count - end)} later`),
    ]);
  }

  /** @param {Group} group @param {number} index of the selected one, or -1 */
  show(group, index) {
    const hadFocus = this.list.contains(document.activeElement);
    const hasMoved = index !== this.selected || group.key !== this.group?.key;
    const first = Math.max(index - (index % LIST_PAGE), 0);
    const isStale = group !== this.group || first !== this.first;
    Object.assign(this, { group, first, selected: index });
    byId("rebalances").hidden = !group.rebalances.length;
    if (isStale) this.rebuild(group);
    const { list } = this;
    const entries = /** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll(".entry"));
    if (!isStale) entries.forEach((entry, at) => this.mark(entry, first + at));
    const current = entries[index - first];
    if (!hasMoved || !current) return;
    // scrollIntoView would move the whole page away from the timeline.
    const top = current.getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (top < 0 || top + current.offsetHeight > list.clientHeight)
      list.scrollTop += top - list.clientHeight / 3;
    if (hadFocus) current.focus();
  }
}
