// A block of lanes on the timeline: their labels, and a canvas that holds only those in view.
import { Brush } from "./brush.js";
import { element, refill } from "./dom.js";
import { Raster } from "./raster.js";
import { ink } from "./theme.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Scene What every pane is drawn from.
 * @property {View} view
 * @property {number} selected the rebalance, or -1
 * @property {number} spotlit the member whose partitions stand out, or -1
 * @property {number} pauseWidth the least, in pixels
 * @property {number | null} moment of the finding or fault last jumped to
 *
 * @typedef {object} Sight What is at one place.
 * @property {string[]} lines
 * @property {number} [rebalance] that a click there selects
 * @property {number} [member] that a click there spotlights
 *
 * @typedef {object} Lanes What a pane shows.
 * @property {string} id
 * @property {string} [title] only for lanes that can be many
 * @property {number} count
 * @property {number} laneHeight
 * @property {number} mostHeight
 * @property {(lane: number) => Child[]} label
 * @property {(brush: Brush, scene: Scene, lane: number, y: number, height: number) => void} paint
 * @property {(raster: Raster, scene: Scene) => void} [paintSqueezed]
 * @property {(brush: Brush, middleOf: (lane: number) => number, height: number) => void} [annotate]
 * @property {(lane: number, at_ms: number, slack_ms: number) => Sight} look
 * @property {(from: number, to: number) => string[]} [list] for a lane of events, those in a stretch
 */

/** If its lane has too little room, it loses its middle and not its end. @param {string} name */
export function nameLabel(name) {
  // A name that is written from right to left has marks at its ends that must stay together.
  const [, head, tail] = name.match(/^(.{8,}?)([-_.:#][\w#\u2026-]{1,8})$/su) ?? [];
  return head ? [element("span", head), element("span.end", tail)] : [element("span", name)];
}

const LABEL_HEIGHT = 16;
const SQUEEZED_LABEL_GAP = 40;

export class Pane {
  /** @param {Lanes} lanes @param {() => void} onScroll */
  constructor(lanes, onScroll) {
    this.lanes = lanes;
    this.canvas = document.createElement("canvas");
    this.labels = element("div.labels");
    this.window = element("div.window", this.labels, this.canvas);
    this.extent = element("div", this.window);
    this.scroller = element("div.scroller", this.extent);
    this.scroller.tabIndex = -1;
    this.scroller.addEventListener("scroll", onScroll);
    this.heading = element("h3");
    this.element = element("div.pane", lanes.title && this.heading, this.scroller);
    this.element.id = `${lanes.id}-pane`;
    this.height = 0;
    this.laneHeight = lanes.laneHeight;
    /** The lane that the keyboard is on, or -1. */
    this.cursor = -1;
    /** What the labels were made for, so that panning does not make them again. */
    this.labelled = "";
  }

  get overflows() {
    return this.height < this.lanes.count * this.lanes.laneHeight;
  }

  /** It keeps its cursor, and how far it is scrolled. @param {Lanes} lanes */
  show(lanes) {
    this.lanes = lanes;
    this.labelled = "";
    this.cursor = Math.min(this.cursor, lanes.count - 1);
    this.heading.textContent = lanes.title ?? "";
    this.height = Math.min(lanes.count * lanes.laneHeight, lanes.mostHeight);
    this.scroller.style.height = this.window.style.height = `${this.height}px`;
    return this;
  }

  /** @param {boolean} isSqueezed whether all lanes are made to fit, or else scroll */
  squeeze(isSqueezed) {
    const { count, laneHeight } = this.lanes;
    this.laneHeight = isSqueezed ? this.height / count : laneHeight;
    this.extent.style.height = `${isSqueezed ? this.height : count * laneHeight}px`;
  }

  /** @param {number} clientY */
  laneAt(clientY) {
    const y = clientY - this.canvas.getBoundingClientRect().top + this.scroller.scrollTop;
    return Math.min(Math.max(Math.floor(y / this.laneHeight), 0), this.lanes.count - 1);
  }

  /** @param {number} lane */
  reveal(lane) {
    const top = lane * this.laneHeight - this.scroller.scrollTop;
    if (top < 0 || top + this.laneHeight > this.height)
      this.scroller.scrollTop += top - (this.height - this.laneHeight) / 2;
  }

  /** @param {Scene} scene @param {(brush: Brush) => void} paintBackdrop */
  draw(scene, paintBackdrop) {
    const { lanes, laneHeight } = this;
    const scrolled = this.scroller.scrollTop;
    /** @param {number} lane */
    const topOf = (lane) => Math.round(lane * laneHeight - scrolled);
    const first = Math.floor(scrolled / laneHeight);
    const end = Math.min(Math.ceil((scrolled + this.height) / laneHeight), lanes.count);
    const brush = new Brush(this.canvas, scene.view, this.height);
    if (laneHeight < 6 && lanes.paintSqueezed) {
      const raster = new Raster(brush, lanes.count);
      lanes.paintSqueezed(raster, scene);
      raster.show();
    } else {
      paintBackdrop(brush);
      for (let lane = first; lane < end; lane++)
        lanes.paint(brush, scene, lane, topOf(lane), topOf(lane + 1) - topOf(lane));
    }
    lanes.annotate?.(brush, (lane) => topOf(lane + 0.5), laneHeight);
    if (this.cursor >= 0) {
      const box = {
        x: 0,
        y: topOf(this.cursor),
        width: scene.view.width,
        height: Math.max(laneHeight, 4),
      };
      brush.outline(box, ink.accent, [], 2);
    }
    this.drawLabels(first, end, topOf);
    return brush;
  }

  /** @param {number} first @param {number} end @param {(lane: number) => number} topOf */
  drawLabels(first, end, topOf) {
    const key = [topOf(0), this.laneHeight, this.cursor, ink.text].join();
    if (key === this.labelled) return;
    this.labelled = key;
    const hasRoom = this.laneHeight >= LABEL_HEIGHT;
    const stride = hasRoom ? 1 : Math.ceil(SQUEEZED_LABEL_GAP / this.laneHeight);
    const labels = [];
    for (let lane = first; lane < end; lane += stride) {
      if (!hasRoom && topOf(lane) + LABEL_HEIGHT > this.height) break;
      const label = element(
        lane === this.cursor ? "div.current" : "div",
        ...this.lanes.label(lane),
      );
      label.style.top = `${topOf(lane)}px`;
      label.style.height = `${Math.max(this.laneHeight, LABEL_HEIGHT)}px`;
      labels.push(label);
    }
    refill(this.labels, labels);
  }
}
