// The panes of one group, over one view of time.
import { byId, refill } from "./dom.js";
import {
  axisLane,
  evidenceLane,
  faultLane,
  findingLane,
  markLane,
  rebalanceLane,
} from "./event_lanes.js";
import { lagLane } from "./lag_lane.js";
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
/** @import { Lanes } from "./pane.js" */
/** @import { Subject } from "./run.js" */

const MOST_READOUT_LINES = 8;

/** Only the marks that the group has. @param {Group} group */
function showLegend({ tasks, overlaps, lag }) {
  /** @type {Record<string, unknown>} */
  const has = { tasks: tasks.role.length, overlaps: overlaps.row.length, lag: lag?.at_ms.length };
  for (const entry of byId("legend").querySelectorAll("li"))
    entry.hidden = !!entry.dataset.needs && !has[entry.dataset.needs];
}

export class Timeline {
  /** @param {() => void} onDraw */
  constructor(onDraw) {
    this.onDraw = onDraw;
    this.element = byId("timeline");
    this.view = new View(() => this.redraw());
    /** @type {Group["rebalances"]} */
    this.rebalances = [];
    /** @type {Group | undefined} */
    this.group = undefined;
    /** @type {Lanes[]} */
    this.groupLanes = [];
    /** @type {Subject | undefined} */
    this.subject = undefined;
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

  /** New data of the same group leaves the reader's place alone. @param {Group} group */
  show(group) {
    const isSame = group.key === this.group?.key;
    const spotlit = isSame ? this.group?.members[this.spotlit]?.name : undefined;
    if (!isSame) this.panes = [];
    this.group = group;
    this.rebalances = group.rebalances;
    this.spotlight(spotlit);
    this.groupLanes = [
      group.rebalances.length > 0 && rebalanceLane(group),
      group.faults.length > 0 && faultLane(group),
      group.findings.length > 0 && findingLane(group),
      run.marks && run.marks.length > 0 && markLane(run.marks),
      group.lag && lagLane(group, group.lag),
      memberLanes(group),
      taskLanes(group),
      partitionLanes(group),
    ].flatMap((each) => (each && each.count ? [each] : []));
    showLegend(group);
  }

  /** @param {number} rebalance or -1 @param {Subject | undefined} subject @param {number | null} moment */
  select(rebalance, subject, moment) {
    Object.assign(this, { selected: rebalance, subject, moment });
    const before = this.panes;
    const all = [
      axisLane(),
      ...(subject?.events.length ? [evidenceLane(subject)] : []),
      ...this.groupLanes,
    ];
    this.panes = all.map((lanes) => {
      const pane = before.find((each) => each.lanes.id === lanes.id);
      return (pane ?? new Pane(lanes, () => this.redraw())).show(lanes);
    });
    // A pane that is taken out and put back forgets how far it was scrolled.
    const elements = this.panes.map((pane) => pane.element);
    for (const child of [...this.element.children])
      if (!elements.some((each) => each === child)) child.remove();
    elements.forEach((each, at) => {
      if (!each.parentNode) this.element.insertBefore(each, this.element.children[at] ?? null);
    });
    for (const pane of this.panes) pane.squeeze(this.isSqueezed);
    byId("squeeze").hidden = !this.panes.some((pane) => pane.overflows);
    this.redraw();
  }

  /** @param {string | null | undefined} name of the member to single out */
  spotlight(name) {
    this.spotlit = this.group?.memberLanes.get(name ?? "") ?? -1;
    this.redraw();
  }

  /** @param {boolean} isSqueezed */
  squeeze(isSqueezed) {
    this.isSqueezed = isSqueezed;
    byId("squeeze").ariaPressed = String(isSqueezed);
    for (const pane of this.panes) pane.squeeze(isSqueezed);
    for (const pane of this.panes) pane.reveal(Math.max(pane.cursor, 0));
    this.redraw();
  }

  /** Where zooming by button or key closes in. */
  get focus() {
    const { from, to } = this.view;
    const wanted = this.moment ?? this.rebalances[this.selected]?.start_ms;
    return wanted >= from && wanted <= to ? wanted : (from + to) / 2;
  }

  /** Marks the lane to read out. @param {Pane | undefined} pane @param {number} lane */
  pointAt(pane, lane) {
    for (const each of this.panes) each.cursor = each === pane ? lane : -1;
    pane?.reveal(lane);
    this.spotlit = pane?.lanes.id === "members" ? lane : -1;
    this.redraw();
  }

  /** @param {string} id of a pane @param {number} lane or -1 for none */
  pointAtLane(id, lane) {
    this.pointAt(
      this.panes.find(({ lanes }) => lane >= 0 && lanes.id === id),
      lane,
    );
  }

  /** What the marked lane has in view, or at one moment of that. */
  readout() {
    const { view, moment } = this;
    const pane = this.panes.find(({ cursor }) => cursor >= 0);
    if (!pane) return "";
    const { list, look, id } = pane.lanes;
    if (list) {
      const lines = list(view.from, view.to);
      const left = lines.length - MOST_READOUT_LINES;
      const told = joined(
        [...lines.slice(0, MOST_READOUT_LINES), left > 0 && `and ${left} more`],
        "; ",
      );
      return `${id[0].toUpperCase()}${id.slice(1)} in view: ${told || "none"}`;
    }
    const at = moment !== null && view.has(moment) ? moment : view.from + view.length / 2;
    return `At ${preciseTime(at - run.start_ms)}: ${joined(look(pane.cursor, at, 0).lines, "; ")}`;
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
      const { subject } = this;
      if (subject && subject.from <= view.to && subject.to >= view.from)
        brush.fill(brush.box(subject.from, subject.to, 0, brush.height), ink.accent, 0.1);
      for (const at of times) brush.fill(brush.box(at, at, 0, brush.height), ink.line, 0.7);
      for (const { start_ms, end_ms } of this.pauseWidth > 1 ? inView : [])
        brush.fill(brush.box(start_ms, end_ms ?? run.end_ms, 0, brush.height), ink.muted, 0.12);
    };
    for (const pane of this.panes) {
      const brush = pane.draw(this, paintBackdrop);
      if (pane !== this.panes[0]) this.paintHighlights(brush);
      brush.writeLabels();
    }
    const ends = [view.from, view.to].map((at) =>
      preciseTime(at - run.start_ms, Math.min(step / 10, 1000)),
    );
    byId("range").textContent = ends.join(" to ");
    refill(byId("readout"), [this.readout()]);
    this.onDraw();
  }

  /** The selected rebalance, and the moment jumped to. @param {Brush} brush */
  paintHighlights(brush) {
    const { from, to } = this.view;
    const chosen = this.rebalances[this.selected];
    if (chosen && chosen.start_ms <= to && (chosen.end_ms ?? run.end_ms) >= from) {
      // Beside its ends and not on them, where its pauses are.
      const { x, width } = brush.box(chosen.start_ms, chosen.end_ms ?? run.end_ms, 0, 0, 5);
      const edges = { x: x - 3, y: -2, width: width + 6, height: brush.height + 4 };
      brush.outline(edges, ink.accent, [3, 3]);
    }
    if (this.moment !== null && this.moment >= from && this.moment <= to)
      brush.fill(brush.box(this.moment, this.moment, 0, brush.height), ink.text);
  }
}
