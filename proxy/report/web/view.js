// The stretch of time in view, and its place on the screen.
import { run } from "./run.js";

const SHORTEST_VIEW_MS = 10;

export class View {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.whole = Math.max(run.end_ms - run.start_ms, SHORTEST_VIEW_MS);
    this.from = run.start_ms;
    this.length = this.whole;
    this.width = 1;
  }

  get to() {
    return this.from + this.length;
  }

  get isWhole() {
    return this.length >= this.whole;
  }

  /** After the run has grown. @param {boolean} keepsUp whether a view of its end moves with that */
  fitRun(keepsUp) {
    const { isWhole, length } = this;
    const isAtEnd = this.to + 1 >= run.start_ms + this.whole;
    this.whole = Math.max(run.end_ms - run.start_ms, SHORTEST_VIEW_MS);
    if (isWhole) this.showAll();
    else this.show(keepsUp && isAtEnd ? run.end_ms - length : this.from, length);
  }

  /** @param {number} at_ms */
  has(at_ms) {
    return at_ms >= this.from && at_ms <= this.to;
  }

  /** @param {number} at_ms */
  x(at_ms) {
    return ((at_ms - this.from) * this.width) / this.length;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x * this.length) / this.width;
  }

  /** Stays within the run. @param {number} from @param {number} length */
  show(from, length) {
    this.length = Math.min(Math.max(length, SHORTEST_VIEW_MS), this.whole);
    this.from = Math.max(Math.min(from, run.start_ms + this.whole - this.length), run.start_ms);
    this.onChange();
  }

  showAll() {
    this.whole = Math.max(run.end_ms - run.start_ms, SHORTEST_VIEW_MS);
    this.show(run.start_ms, this.whole);
  }

  /** Fills the view with a stretch and a margin. @param {{from: number, to: number}} stretch */
  frame({ from, to }, least = 10 * SHORTEST_VIEW_MS) {
    const length = Math.max(1.4 * (to - from), least);
    this.show((from + to - length) / 2, length);
  }

  /** Pans to a time, if it is out of view. @param {number} at_ms */
  reveal(at_ms) {
    if (!this.has(at_ms)) this.show(at_ms - this.length / 2, this.length);
  }

  /** @param {number} factor above 1 to look closer @param {number} anchor a time that stays put */
  zoom(factor, anchor) {
    const length = Math.min(Math.max(this.length / factor, SHORTEST_VIEW_MS), this.whole);
    this.show(anchor - ((anchor - this.from) * length) / this.length, length);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.timeAt(pixels), this.length);
  }

  /** Round times, far enough apart for their labels. */
  ticks() {
    const least = (90 * this.length) / this.width;
    const unit = least > 30_000 ? 60_000 : least > 1000 ? 1000 : 1;
    const steps = unit === 1 ? [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000] : [1, 2, 5, 10, 30, 60];
    const hours = 60 * 2 ** Math.ceil(Math.log2(least / 3_600_000));
    const step = unit * (steps.find((each) => each * unit >= least) ?? hours);
    const first = Math.ceil((this.from - run.start_ms) / step);
    const count = Math.floor((this.to - run.start_ms) / step) - first + 1;
    return {
      step,
      times: Array.from({ length: count }, (_, i) => run.start_ms + (first + i) * step),
    };
  }
}
