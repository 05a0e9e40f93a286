// The mouse, the wheel and touch on the timeline.
import { byId, element, fill } from "./dom.js";
import { run } from "./run.js";
import { preciseTime } from "./words.js";

/** @import { Choice } from "./choice.js" */
/** @import { Timeline } from "./timeline.js" */

const SLACK_PIXELS = 4;
const MOST_TIP_LINES = 8;

/** @param {Timeline} timeline @param {MouseEvent} event */
function placeOf({ panes, view }, { target, clientX, clientY }) {
  const pane = panes.find((each) => each.window.contains(/** @type {Node} */ (target)));
  if (!pane) return null;
  const at = view.timeAt(Math.max(clientX - pane.canvas.getBoundingClientRect().left, 0));
  const slack = (SLACK_PIXELS * view.length) / view.width;
  return { at, ...pane.lanes.look(pane.laneAt(clientY), at, slack) };
}

/** @param {string[]} lines @param {number} at @param {MouseEvent} event */
function showTip(lines, at, { clientX, clientY }) {
  const tip = byId("tip");
  const left = lines.length - MOST_TIP_LINES;
  fill(tip, [
    ...lines.slice(0, MOST_TIP_LINES).map((line) => element("div", line)),
    left > 0 && element("div", `and ${left} more`),
    element("small", `at ${preciseTime(at - run.start_ms)}`),
  ]);
  tip.hidden = !lines.length;
  const isLow = clientY + tip.offsetHeight + 24 > innerHeight;
  tip.style.left = `${Math.max(Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${isLow ? clientY - tip.offsetHeight - 10 : clientY + 16}px`;
}

/** @param {Choice} choice */
export function startPointer(choice) {
  const { timeline } = choice;
  const { element: surface, view } = timeline;
  const hideTip = () => (byId("tip").hidden = true);
  /** @type {{x: number, hasMoved: boolean} | null} */
  let drag = null;

  surface.addEventListener("pointerdown", (event) => {
    if (event.button === 0 && placeOf(timeline, event))
      drag = { x: event.clientX, hasMoved: false };
  });
  surface.addEventListener("pointermove", (event) => {
    if (
      drag &&
      event.buttons &&
      (drag.hasMoved || Math.abs(event.clientX - drag.x) > SLACK_PIXELS)
    ) {
      surface.setPointerCapture(event.pointerId);
      surface.style.cursor = "grabbing";
      view.pan(drag.x - event.clientX);
      drag = { x: event.clientX, hasMoved: true };
      hideTip();
      return;
    }
    const place = placeOf(timeline, event);
    surface.style.cursor = (place?.rebalance ?? -1) >= 0 ? "pointer" : "";
    showTip(place?.lines.filter(Boolean) ?? [], place?.at ?? 0, event);
  });
  surface.addEventListener("pointerup", (event) => {
    const place = drag && !drag.hasMoved && placeOf(timeline, event);
    drag = null;
    surface.style.cursor = "";
    if (!place) return;
    const { rebalance = -1, member = -1 } = place;
    if (rebalance >= 0) return choice.selectRebalance(rebalance);
    timeline.spotlit = member === timeline.spotlit ? -1 : member;
    timeline.redraw();
  });
  surface.addEventListener("pointercancel", () => (drag = null));
  surface.addEventListener("pointerleave", hideTip);
  surface.addEventListener("keydown", hideTip);
  surface.addEventListener("dblclick", (event) => {
    const place = placeOf(timeline, event);
    if ((place?.rebalance ?? -1) >= 0) choice.frameRebalance();
    else if (place) view.zoom(3, place.at);
  });
  // The plain wheel is left to scroll the lanes and the page. A pinch arrives as Ctrl and wheel.
  surface.addEventListener(
    "wheel",
    (event) => {
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      hideTip();
      if (event.ctrlKey || event.metaKey)
        view.zoom(
          2 ** ((-event.deltaY * pixels) / 150),
          placeOf(timeline, event)?.at ?? timeline.focus,
        );
      else if (isSideways) view.pan((event.deltaX || event.deltaY) * pixels);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
}
