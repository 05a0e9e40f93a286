// Stretches of time, sorted into lanes. They are kept in typed arrays, as there may be millions.

export class Spans {
  /**
   * @param {number} lanes
   * @param {number} rows of the source, each of which gives a span unless its lane is negative
   * @param {(row: number) => number} laneOf
   * @param {(row: number) => number} fromOf
   * @param {(row: number) => number} toOf
   */
  constructor(lanes, rows, laneOf, fromOf, toOf) {
    /** Where each lane's spans begin, and so where those of the lane before end. */
    this.first = new Int32Array(lanes + 1);
    for (let row = 0; row < rows; row++) {
      const lane = laneOf(row);
      if (lane >= 0) this.first[lane + 1]++;
    }
    for (let lane = 0; lane < lanes; lane++) this.first[lane + 1] += this.first[lane];
    const count = this.first[lanes];
    this.row = new Int32Array(count);
    this.from = new Float64Array(count);
    this.to = new Float64Array(count);
    const next = this.first.slice();
    for (let row = 0; row < rows; row++) {
      const lane = laneOf(row);
      if (lane < 0) continue;
      const span = next[lane]++;
      this.row[span] = row;
      this.from[span] = fromOf(row);
      this.to[span] = toOf(row);
    }
    /** @type {Int32Array | null} The tier of each span within its lane, once stacked. */
    this.tier = null;
    this.tiers = 1;
  }

  /**
   * @template {{lane: number, from: number, to: number}} Item
   * @param {number} lanes @param {Item[]} items
   */
  static of(lanes, items) {
    return new Spans(
      lanes,
      items.length,
      (row) => items[row].lane,
      (row) => items[row].from,
      (row) => items[row].to,
    );
  }

  /** Puts spans that overlap on tiers of their own. */
  stack() {
    this.tier = new Int32Array(this.row.length);
    for (let lane = 0; lane + 1 < this.first.length; lane++) {
      /** @type {number[]} */
      const ends = [];
      for (let span = this.first[lane]; span < this.first[lane + 1]; span++) {
        const free = ends.findIndex((end) => end <= this.from[span]);
        this.tier[span] = free < 0 ? ends.length : free;
        ends[this.tier[span]] = this.to[span];
      }
      this.tiers = Math.max(this.tiers, ends.length);
    }
    return this;
  }

  /** The lane's spans that touch a stretch. @param {number} lane @param {number} from @param {number} to */
  within(lane, from, to) {
    const found = [];
    for (let span = this.first[lane]; span < this.first[lane + 1]; span++)
      if (this.to[span] >= from && this.from[span] <= to) found.push(span);
    return found;
  }
}
