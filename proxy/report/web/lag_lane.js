// The group's lag over time: the records between its committed offsets and the partitions' ends.
import { element } from "./dom.js";
import { run } from "./run.js";
import { ink } from "./theme.js";
import { counted, digits } from "./words.js";

/** @import { Group } from "./group.js" */
/** @import { Lanes } from "./pane.js" */

const LAG_HEIGHT = 52;
const SCALE_HEIGHT = 14;

/** @param {Group} group @param {Table} lag each row holds until the next @returns {Lanes} */
export function lagLane(group, { at_ms, all_records, partition, most_records }) {
  /** The row that holds at that time, or -1. @param {number} at */
  const rowAt = (at) => {
    let row = at_ms.length - 1;
    while (at_ms[row] > at) row--;
    return row;
  };
  return {
    id: "lag",
    count: Number(at_ms.length > 0),
    laneHeight: LAG_HEIGHT,
    mostHeight: LAG_HEIGHT,
    label: () => [element("span", "Lag")],

    paint(brush, { view }, _, y, height) {
      const first = Math.max(rowAt(view.from), 0);
      const inView = [...all_records.subarray(first, rowAt(view.to) + 1)];
      const most = Math.max(0, ...inView);
      inView.forEach((records, at) => {
        if (records < 0) return;
        const tall = Math.max(Math.round(((height - SCALE_HEIGHT - 2) * records) / (most || 1)), 1);
        const to = at_ms[first + at + 1] ?? run.end_ms;
        brush.fill(brush.box(at_ms[first + at], to, y + height - 2 - tall, tall), ink.lag);
      });
      const scale = { x: 0, y, width: view.width, height: SCALE_HEIGHT };
      if (inView.some((records) => records >= 0))
        brush.label(scale, () => [`at most ${counted(most, "record")} in view`], ink.muted);
    },

    look(_, at) {
      const row = rowAt(at);
      if (!(all_records[row] >= 0)) return { lines: ["Lag: not known"] };
      const worst = most_records[row] > 0 && partition[row] >= 0;
      return {
        lines: [
          `Lag: ${counted(all_records[row], "record")}`,
          worst
            ? `most in ${group.wholePartitionName(partition[row])}: ${digits(most_records[row])}`
            : "",
        ],
      };
    },
  };
}
