// Building the page. Text only ever becomes text nodes, so no name can be taken for markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {HTMLElement} parent @param {Child[]} children */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
  return parent;
}

/** @param {string} selector a tag and its classes, as in "p.note" @param {Child[]} children */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  return fill(made, children);
}

/** @param {string} classes as in ".link" @param {() => void} act @param {Child[]} children */
export function button(classes, act, ...children) {
  const made = element(`button${classes}`, ...children);
  made.addEventListener("click", act);
  return made;
}

/**
 * Puts the first few items in `parent`, and returns a button for more if there are any.
 * @template Item
 * @param {HTMLElement} parent @param {Item[]} items @param {number} few
 * @param {(item: Item) => HTMLElement} render
 */
export function fillGradually(parent, items, few, render) {
  const batch = 500;
  /** @param {number} count */
  const add = (count) => {
    const shown = parent.children.length;
    parent.append(...items.slice(shown, shown + count).map(render));
    const left = items.length - parent.children.length;
    more.textContent = left > batch ? `Show ${batch} more of ${left}` : `Show ${left} more`;
    more.hidden = !left;
  };
  const more = button(".more", () => add(batch));
  add(few);
  return !more.hidden && more;
}

/** A bar over part of a track; both ends are shares of it. @param {number} from @param {number} to */
export function gauge(from, to) {
  const bar = element("span");
  bar.style.left = `min(${100 * from}%, 100% - 3px)`;
  bar.style.width = `max(${100 * (to - from)}%, 3px)`;
  return element("span.gauge", bar);
}
