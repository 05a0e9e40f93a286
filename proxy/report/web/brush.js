// The shapes that lanes are drawn with. Sizes are in CSS pixels.
import { contextOf, ink } from "./theme.js";

/** @import { View } from "./view.js" */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/**
 * @typedef {object} Label
 * @property {Box} box
 * @property {() => string[]} texts from the fullest to the shortest
 * @property {string} colour
 * @property {string} [ground] the colour of a patch to write it on
 * @property {number} under the first of the bars that were drawn over it
 * @property {number} end its right edge, once it is written; else 0
 */

const LABEL_MARGIN = 5;
const LEAST_LABEL_HEIGHT = 12;

export class Brush {
  /** Sizes and clears the canvas. @param {HTMLCanvasElement} canvas @param {View} view @param {number} height */
  constructor(canvas, view, height) {
    this.view = view;
    this.height = height;
    this.pen = contextOf(canvas);
    /** @type {Label[]} */
    this.labels = [];
    /** @type {Box[]} */
    this.bars = [];
    const size = [view.width, height].map((each) =>
      Math.max(Math.round(each * devicePixelRatio), 1),
    );
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.font = '500 11.5px system-ui, "Segoe UI", Inter, sans-serif';
    this.pen.textBaseline = "middle";
    this.fill({ x: 0, y: 0, width: view.width + 1, height: height + 1 }, ink.surface);
  }

  /**
   * A stretch of time, cut to the view, and widened if it would be too thin to see.
   * @param {number} from @param {number} to @param {number} y @param {number} height
   * @returns {Box}
   */
  box(from, to, y, height, leastWidth = 1) {
    const left = Math.round(Math.max(this.view.x(from), -1));
    const right = Math.round(Math.min(this.view.x(to), this.view.width + 1));
    if (right - left >= leastWidth) return { x: left, y, width: right - left, height };
    const x = Math.min(Math.max(left, 0), Math.floor(this.view.width) - leastWidth);
    return { x, y, width: leastWidth, height };
  }

  /** @param {Box} box @param {string | CanvasPattern} paint */
  fill({ x, y, width, height }, paint, opacity = 1) {
    this.pen.globalAlpha = opacity;
    this.pen.fillStyle = paint;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  /** @param {Box} box @param {string} colour @param {number[]} dashes */
  outline({ x, y, width, height }, colour, dashes = [], thickness = 1) {
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = thickness;
    this.pen.setLineDash(dashes);
    this.pen.strokeRect(
      x + thickness / 2,
      y + thickness / 2,
      width - thickness,
      height - thickness,
    );
    this.pen.setLineDash([]);
  }

  /** Fills a box that the labels beneath it must keep clear of. @param {Box} box @param {string} colour */
  bar(box, colour) {
    this.fill(box, colour);
    this.bars.push(box);
  }

  /**
   * Has `writeLabels` put the first of the texts that fits in the box.
   * @param {Box} box @param {() => string[]} texts @param {string} colour @param {string} [ground]
   */
  label(box, texts, colour, ground) {
    const label = { box, texts, colour, ground, under: this.bars.length, end: 0 };
    if (box.width >= 2 * LABEL_MARGIN + 6 && box.height >= LEAST_LABEL_HEIGHT)
      this.labels.push(label);
    return label;
  }

  /** The stretches of its box that no bar crosses. @param {Label} label */
  gapsFor({ box, under }) {
    const middle = box.y + box.height / 2;
    const right = box.x + box.width;
    const crossing = this.bars.filter(
      ({ x, y, width, height }, index) =>
        index >= under &&
        y < middle + 5 &&
        y + height > middle - 5 &&
        x < right &&
        x + width > box.x,
    );
    const gaps = [];
    let from = box.x;
    for (const { x, width } of crossing.sort((a, b) => a.x - b.x)) {
      gaps.push({ x: from, width: x - from });
      from = Math.max(from, x + width);
    }
    return [...gaps, { x: from, width: right - from }];
  }

  /** @param {Label} label */
  write(label) {
    const gaps = this.gapsFor(label);
    const middle = label.box.y + label.box.height / 2;
    for (const text of label.texts()) {
      const needed = this.pen.measureText(text).width;
      const gap = gaps.find(({ width }) => width >= needed + 2 * LABEL_MARGIN);
      if (!gap) continue;
      const patch = {
        x: gap.x + 2,
        y: Math.round(middle - 6),
        width: Math.round(needed) + 6,
        height: 12,
      };
      if (label.ground) this.fill(patch, label.ground);
      this.pen.fillStyle = label.colour;
      this.pen.fillText(text, gap.x + LABEL_MARGIN, middle + 0.5);
      label.end = gap.x + needed + 2 * LABEL_MARGIN;
      return;
    }
  }

  /** Comes last, when it is known where the bars are. */
  writeLabels() {
    for (const label of this.labels) this.write(label);
  }

  /** A label on a patch of colour at the box's right end. @param {Box} box @param {() => string[]} texts @param {string} colour */
  tag(box, texts, colour) {
    if (box.height < LEAST_LABEL_HEIGHT) return;
    for (const text of texts()) {
      const width = Math.ceil(this.pen.measureText(text).width) + 2 * LABEL_MARGIN + 2;
      if (width > box.width) continue;
      const patch = { ...box, x: box.x + box.width - width, width };
      this.bar(patch, colour);
      this.label(patch, () => [text], ink.surface);
      return;
    }
  }

  /** A diamond for a failure, a triangle for a warning. @param {CheckVerdict} verdict @param {number} at_ms @param {number} y */
  finding(verdict, at_ms, y) {
    const x = Math.round(this.view.x(at_ms));
    const corners =
      verdict === "fail"
        ? [
            [0, -7],
            [7, 0],
            [0, 7],
            [-7, 0],
          ]
        : [
            [0, -7],
            [7, 6],
            [-7, 6],
          ];
    this.bars.push({ x: x - 8, y: y - 8, width: 16, height: 16 });
    this.pen.beginPath();
    for (const [right, down] of corners) this.pen.lineTo(x + right, y + down);
    this.pen.closePath();
    this.pen.strokeStyle = ink.surface;
    this.pen.lineWidth = 3;
    this.pen.stroke();
    this.pen.fillStyle = verdict === "fail" ? ink.fail : ink.warn;
    this.pen.fill();
  }
}

/** @typedef {Check["verdict"]} CheckVerdict */
