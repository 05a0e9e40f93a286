// The timeline's buttons and keys.
import { byId } from "./dom.js";

/** @import { Choice } from "./choice.js" */
/** @import { Timeline } from "./timeline.js" */

/** Up and down through every lane below the time axis. @param {Timeline} timeline @param {number} by */
function moveCursor(timeline, by) {
  const panes = timeline.panes.slice(1);
  if (!panes.length) return;
  let index = panes.findIndex((pane) => pane.cursor >= 0);
  let lane = index < 0 ? 0 : panes[index].cursor + by;
  index = Math.max(index, 0);
  if (lane < 0 && index > 0) lane = panes[--index].lanes.count - 1;
  else if (lane >= panes[index].lanes.count && index + 1 < panes.length)
    [index, lane] = [index + 1, 0];
  timeline.pointAt(panes[index], Math.min(Math.max(lane, 0), panes[index].lanes.count - 1));
  panes[index].element.scrollIntoView({ block: "nearest" });
}

/** With none selected, it starts from the moment in view. @param {Timeline} timeline @param {1 | -1} by */
function neighbour({ selected, rebalances, focus }, by) {
  if (selected >= 0) return selected + by;
  return rebalances.filter(({ start_ms }) => start_ms <= focus).length - Number(by < 0);
}

/** @param {Choice} choice */
export function startControls(choice) {
  const { timeline } = choice;
  const { view } = timeline;
  /** @type {[id: string | null, keys: string[], act: () => void][]} */
  const commands = [
    ["previous", ["p"], () => choice.selectRebalance(neighbour(timeline, -1))],
    ["next", ["n"], () => choice.selectRebalance(neighbour(timeline, 1))],
    ["frame", ["z", "Enter"], () => choice.frameRebalance()],
    ["earlier", ["ArrowLeft"], () => view.pan(-view.width / 5)],
    ["later", ["ArrowRight"], () => view.pan(view.width / 5)],
    ["zoom-in", ["+", "="], () => view.zoom(2, timeline.focus)],
    ["zoom-out", ["-"], () => view.zoom(1 / 2, timeline.focus)],
    ["whole", ["0"], () => view.showAll()],
    ["squeeze", ["a"], () => timeline.squeeze(!timeline.isSqueezed)],
    [null, ["ArrowUp"], () => moveCursor(timeline, -1)],
    [null, ["ArrowDown"], () => moveCursor(timeline, 1)],
    [null, ["PageUp"], () => moveCursor(timeline, -20)],
    [null, ["PageDown"], () => moveCursor(timeline, 20)],
    [
      null,
      ["Escape"],
      () => {
        choice.closeEvidence();
        timeline.pointAt(undefined, -1);
      },
    ],
  ];
  for (const [id, , act] of commands) if (id) byId(id).addEventListener("click", act);
  document.addEventListener("keydown", (event) => {
    const target = /** @type {Node} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement)
      return;
    // Outside the timeline, the keys with names keep their usual work.
    if (event.key.length > 1 && !timeline.element.contains(target)) return;
    const command = commands.find(([, keys]) => keys.includes(event.key));
    if (!command) return;
    event.preventDefault();
    command[2]();
  });
}
