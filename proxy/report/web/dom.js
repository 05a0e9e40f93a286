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

/** @param {Element} parent @param {Element | null} inner @returns {number[] | null} */
function pathTo(parent, inner) {
  const path = [];
  for (; inner?.parentElement && inner !== parent; inner = inner.parentElement)
    path.unshift([...inner.parentElement.children].indexOf(inner));
  return inner === parent ? path : null;
}

/**
 * As `fill`, but it touches nothing if nothing has changed, and keeps the focus in its place.
 * @param {HTMLElement} parent @param {Child[]} children
 */
export function refill(parent, children) {
  const fresh = [...fill(document.createElement("div"), children).childNodes];
  const old = parent.childNodes;
  if (fresh.length === old.length && fresh.every((node, at) => node.isEqualNode(old[at])))
    return parent;
  const path = pathTo(parent, document.activeElement);
  fill(parent, fresh);
  /** @type {Element | undefined} */
  let focused = parent;
  for (const at of path ?? []) focused = focused?.children[at];
  if (path && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  return parent;
}

/** Gives it a text to show on hover. @param {HTMLElement} made @param {string} title */
export const titled = (made, title) => Object.assign(made, { title });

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

/** How many items the reader has asked to see of each list. @type {Map<string, number>} */
const unfolded = new Map();

/**
 * Puts the first few items in `parent`, and returns a button for more if there are any.
 * @template Item
 * @param {string} key by which the list stays unfolded when it is made again
 * @param {HTMLElement} parent @param {Item[]} items @param {number} few
 * @param {(item: Item) => HTMLElement} render
 */
export function fillGradually(key, parent, items, few, render) {
  const batch = 500;
  /** @param {number} count */
  const showFirst = (count) => {
    parent.append(...items.slice(parent.children.length, count).map(render));
    const left = items.length - parent.children.length;
    more.textContent = left > batch ? `Show ${batch} more of ${left}` : `Show ${left} more`;
    more.hidden = !left;
  };
  const more = button(".more", () => {
    unfolded.set(key, parent.children.length + batch);
    showFirst(parent.children.length + batch);
  });
  showFirst(unfolded.get(key) ?? few);
  return !more.hidden && more;
}

/** @typedef {{id: string, key: string, title: string, few: number}} TableHead */

/**
 * @template Row
 * @param {TableHead & {headings: string[]}} head @param {Row[]} rows
 * @param {(row: Row) => Child[]} cellsOf
 */
export function table({ id, key, title, few, headings }, rows, cellsOf) {
  const body = element("tbody");
  const more = fillGradually(`${id} ${key}`, body, rows, few, (row) =>
    element("tr", ...cellsOf(row).map((cell) => element("td", cell))),
  );
  const head = element("thead", element("tr", ...headings.map((each) => element("th", each))));
  const section = element(
    "section.table",
    element("h3", title),
    element("table", head, body),
    more,
  );
  section.id = id;
  return rows.length > 0 && section;
}

/** A bar over part of a track; both ends are shares of it. @param {number} from @param {number} to */
export function gauge(from, to) {
  const bar = element("span");
  bar.style.left = `min(${100 * from}%, 100% - 3px)`;
  bar.style.width = `max(${100 * (to - from)}%, 3px)`;
  return element("span.gauge", bar);
}
