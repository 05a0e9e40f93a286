// The rebalances as a list of buttons. It is one stop for Tab, and the arrows move within it.
import { button, byId, element, fill, gauge } from "./dom.js";
import { timeOf } from "./run.js";
import { causeWords, digits, joined, tookWords } from "./words.js";

/** @import { Group } from "./group.js" */

/** A storm may have far more rebalances than a browser can lay out in good time. */
const LIST_PAGE = 1000;

export class RebalanceList {
  /** @param {Group} group @param {(index: number) => void} select */
  constructor(group, select) {
    this.group = group;
    this.select = select;
    this.first = -1;
    /** @type {HTMLElement[]} */
    this.buttons = [];
    this.list = element("ol");
    this.list.ariaLabel = "Rebalances";
    this.selected = -1;
    this.list.addEventListener("keydown", (event) => {
      const last = group.rebalances.length - 1;
      const { selected } = this;
      /** @type {Record<string, number>} */
      const targets = { ArrowUp: selected - 1, ArrowDown: selected + 1, Home: 0, End: last };
      if (!(event.key in targets)) return;
      event.preventDefault();
      select(targets[event.key]);
    });
    fill(byId("rebalances"), [this.list]);
  }

  /** @param {number} index */
  entry(index) {
    const { rebalances, partitions } = this.group;
    const rebalance = rebalances[index];
    const { paused } = rebalance.costs;
    const facts = [
      `at ${timeOf(rebalance.start_ms)}`,
      tookWords(rebalance),
      paused && `${digits(paused)} of ${digits(partitions.length)} paused`,
      rebalance.is_shutdown && "at shutdown",
    ];
    const made = button(
      "",
      () => this.select(index),
      element("b", `${rebalance.number} `),
      element("span.cause", `${causeWords(rebalance.cause)} `),
      element("small", joined(facts)),
      paused > 0 && gauge(0, paused / partitions.length),
    );
    made.tabIndex = -1;
    return made;
  }

  /** @param {number} first */
  turnTo(first) {
    const count = this.group.rebalances.length;
    const end = Math.min(first + LIST_PAGE, count);
    this.first = first;
    this.buttons = Array.from({ length: end - first }, (_, at) => this.entry(first + at));
    fill(this.list, [
      first > 0 &&
        element(
          "li",
          button(".link", () => this.select(first - 1), `${digits(first)} earlier`),
        ),
      ...this.buttons.map((each) => element("li", each)),
      end < count &&
        element(
          "li",
          button(".link", () => this.select(end), `${digits(count - end)} later`),
        ),
    ]);
  }

  /** @param {number} index */
  mark(index) {
    const hadFocus = this.list.contains(document.activeElement);
    const before = this.buttons[this.selected - this.first];
    if (before) Object.assign(before, { tabIndex: -1, ariaCurrent: null });
    if (index - (index % LIST_PAGE) !== this.first) this.turnTo(index - (index % LIST_PAGE));
    const current = Object.assign(this.buttons[index - this.first], {
      tabIndex: 0,
      ariaCurrent: "true",
    });
    this.selected = index;
    // scrollIntoView would move the whole page away from the timeline.
    const { list } = this;
    const top = current.getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (top < 0 || top + current.offsetHeight > list.clientHeight)
      list.scrollTop += top - list.clientHeight / 3;
    if (hadFocus) current.focus();
  }
}
