// Thousands of lanes in a few hundred pixels. Setting pixels is far quicker than a million shapes.
import { HUES, hues, ink } from "./theme.js";

/** @import { Brush } from "./brush.js" */
/** @import { Spans } from "./spans.js" */

/** @param {string} colour as #rrggbb */
function pixelOf(colour) {
  const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.from([...channels, 255]).buffer)[0];
}

export class Raster {
  /** @param {Brush} brush @param {number} lanes */
  constructor({ pen, view }, lanes) {
    this.pen = pen;
    this.view = view;
    this.lanes = lanes;
    this.image = pen.createImageData(pen.canvas.width, pen.canvas.height);
    this.pixels = new Uint32Array(this.image.data.buffer).fill(pixelOf(ink.surface));
  }

  /**
   * @param {Spans} spans @param {(row: number) => number} memberOf
   * @param {number} spotlit the one member to colour, or -1 for all
   */
  owners(spans, memberOf, spotlit) {
    const colours = hues.map(pixelOf);
    const [lit, dim] = [ink.accent, ink.line].map(pixelOf);
    if (spotlit < 0) {
      this.paint(spans, 1, 1, true, (row) => colours[Math.max(memberOf(row), 0) % HUES]);
    } else {
      this.paint(spans, 1, 1, true, () => dim);
      this.paint(spans, 1, 1, false, (row) => (memberOf(row) === spotlit ? lit : 0));
    }
  }

  /** @param {Spans} spans @param {string} paint @param {number} leastWidth @param {number} leastHeight */
  bars(spans, paint, leastWidth, leastHeight) {
    const colour = pixelOf(paint);
    const [width, height] = [leastWidth, leastHeight].map((each) =>
      Math.round(each * devicePixelRatio),
    );
    this.paint(spans, Math.max(width, 1), Math.max(height, 1), false, () => colour);
  }

  /**
   * @param {Spans} spans @param {number} leastWidth @param {number} leastHeight
   * @param {boolean} isSampled whether one lane may stand for all that share its row of pixels
   * @param {(row: number) => number} colourOf 0 leaves the span out
   */
  paint({ first, from, to, row }, leastWidth, leastHeight, isSampled, colourOf) {
    const { pixels, lanes } = this;
    const { width, height } = this.image;
    const { from: start, to: end, length } = this.view;
    const scale = width / length;
    for (let lane = 0; lane < lanes; lane++) {
      const laneTop = Math.floor((lane * height) / lanes);
      const laneBottom = Math.floor(((lane + 1) * height) / lanes);
      if (isSampled && laneTop === laneBottom) continue;
      const top = Math.min(laneTop, height - leastHeight);
      const bottom = Math.max(laneBottom, top + leastHeight);
      for (let span = first[lane]; span < first[lane + 1]; span++) {
        const colour = to[span] < start || from[span] > end ? 0 : colourOf(row[span]);
        if (!colour) continue;
        const left =
          Math.min(Math.max((from[span] - start) * scale + 0.5, 0), width - leastWidth) | 0;
        const right = Math.max(
          Math.min((to[span] - start) * scale + 0.5, width) | 0,
          left + leastWidth,
        );
        for (let y = top; y < bottom; y++)
          for (let at = y * width + left; at < y * width + right; at++) pixels[at] = colour;
      }
    }
  }

  show() {
    this.pen.putImageData(this.image, 0, 0);
  }
}
