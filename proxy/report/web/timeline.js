// The panes of one group, over one view of time.
import { byId, fill } from "./dom.js";
import { axisLane, faultLane, findingLane, markLane, rebalanceLane } from "./event_lanes.js";
import { memberLanes } from "./member_lanes.js";
import { Pane } from "./pane.js";
import { partitionLanes } from "./partition_lanes.js";
import { run } from "./run.js";
import { taskLanes } from "./task_lanes.js";
import { ink } from "./theme.js";
import { View } from "./view.js";
import { joined, preciseTime } from "./words.js";

/** @import { Brush } from "./brush.js" */
/** @import { Group } from "./group.js" */

export class Timeline {
  constructor() {
    this.element = byId("timeline");
    this.view = new View(() => this.redraw());
    /** @type {Group["rebalances"]} */
    this.rebalances = [];
    /** @type {Pane[]} */
    this.panes = [];
    this.selected = -1;
    this.spotlit = -1;
    this.pauseWidth = 3;
    /** @type {number | null} */
    this.moment = null;
    this.isSqueezed = true;
    this.isStale = false;
    new ResizeObserver(() => this.redraw()).observe(this.element);
  }

  /** @param {Group} group */
  show(group) {
    const lanes = [
      axisLane(),
      rebalanceLane(group),
      group.faults.length > 0 && faultLane(group),
      group.findings.length > 0 && findingLane(group),
      run.marks && run.marks.length > 0 && markLane(run.marks),
      memberLanes(group),
      taskLanes(group),
      partitionLanes(group),
    ];
    this.panes = lanes.flatMap((each) =>
      each && each.count ? new Pane(each, () => this.redraw()) : [],
    );
    this.rebalances = group.rebalances;
    this.spotlit = -1;
    this.moment = null;
    fill(
      this.element,
      this.panes.map((pane) => pane.element),
    );
    byId("squeeze").hidden = !this.panes.some((pane) => pane.overflows);
    this.squeeze(this.isSqueezed);
  }

  /** @param {boolean} isSqueezed */
  squeeze(isSqueezed) {
    this.isSqueezed = isSqueezed;
    byId("squeeze").ariaPressed = String(isSqueezed);
    for (const pane of this.panes) pane.squeeze(isSqueezed);
    for (const pane of this.panes) pane.reveal(Math.max(pane.cursor, 0));
    this.redraw();
  }

  /** Where zooming by button or key closes in, and where a lane is read out. */
  get focus() {
    const { from, to } = this.view;
    const wanted = this.moment ?? this.rebalances[this.selected]?.start_ms;
    return wanted >= from && wanted <= to ? wanted : (from + to) / 2;
  }

  /** Marks a lane, and says what it has in the middle of the view. @param {Pane | undefined} pane @param {number} lane */
  pointAt(pane, lane) {
    for (const each of this.panes) each.cursor = each === pane ? lane : -1;
    pane?.reveal(lane);
    const at = this.moment ?? this.view.from + this.view.length / 2;
    const sight = pane?.lanes.look(lane, at, 0);
    this.spotlit = pane?.lanes.id === "members" ? lane : -1;
    byId("readout").textContent = sight
      ? `At ${preciseTime(at - run.start_ms)}: ${joined(sight.lines, "; ")}`
      : "";
    this.redraw();
  }

  /** However many things change, the next frame draws once. */
  redraw() {
    if (this.isStale) return;
    this.isStale = true;
    requestAnimationFrame(() => {
      this.isStale = false;
      this.draw();
    });
  }

  draw() {
    const { view } = this;
    view.width = this.panes[0]?.canvas.clientWidth;
    if (!view.width) return;
    const inView = this.rebalances.filter(
      ({ start_ms, end_ms }) => start_ms <= view.to && (end_ms ?? run.end_ms) >= view.from,
    );
    // Where rebalances crowd, thinner pauses leave the owners to be seen between them.
    this.pauseWidth = Math.min(Math.max(Math.floor(view.width / inView.length / 4), 1), 3);
    const { step, times } = view.ticks();
    /** @param {Brush} brush */
    const paintBackdrop = (brush) => {
      for (const at of times) brush.fill(brush.box(at, at, 0, brush.height), ink.line, 0.7);
      for (const { start_ms, end_ms } of this.pauseWidth > 1 ? inView : [])
        brush.fill(brush.box(start_ms, end_ms ?? run.end_ms, 0, brush.height), ink.muted, 0.12);
    };
    for (const pane of this.panes) this.paintHighlights(pane.draw(this, paintBackdrop), pane);
    const ends = [view.from, view.to].map((at) =>
      preciseTime(at - run.start_ms, Math.min(step / 10, 1000)),
    );
    byId("range").textContent = ends.join(" to ");
  }

  /** The selected rebalance, and the moment jumped to. @param {Brush} brush @param {Pane} pane */
  paintHighlights(brush, pane) {
    const { from, to } = this.view;
    const chosen = this.rebalances[this.selected];
    if (chosen && chosen.start_ms <= to && (chosen.end_ms ?? run.end_ms) >= from) {
      // Beside its ends and not on them, where its pauses are.
      const { x, width } = brush.box(chosen.start_ms, chosen.end_ms ?? run.end_ms, 0, 0, 5);
      const edges = { x: x - 3, y: -2, width: width + 6, height: brush.height + 4 };
      if (pane !== this.panes[0]) brush.outline(edges, ink.accent, [3, 3]);
    }
    if (this.moment !== null && this.moment >= from && this.moment <= to)
      brush.fill(brush.box(this.moment, this.moment, 0, brush.height), ink.text);
  }
}
