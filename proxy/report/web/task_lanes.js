// A lane for each Kafka Streams task, with the members that run it, stand by for it or warm it up.
import { ROLES, orEnd } from "./group.js";
import { laneHeightFor, paintOwner, paintTiers, stretchWords } from "./partition_lanes.js";
import { Spans } from "./spans.js";
import { HUES, hues, ink } from "./theme.js";
import { counted, inferredMark, shown } from "./words.js";

/** @import { Group } from "./group.js" */
/** @import { Lanes } from "./pane.js" */

/** @param {Group} group @returns {Lanes} */
export function taskLanes(group) {
  const { subtopology, partition, member, role, inferred, from_ms, to_ms } = group.tasks;
  /** @param {number} row */
  const nameOf = (row) => `${shown(group.subtopologies[subtopology[row]])}_${partition[row]}`;
  const names = [...new Set(Array.from(member, (_, row) => nameOf(row)))];
  names.sort(new Intl.Collator("en", { numeric: true }).compare);
  const lanes = new Map(names.map((name, lane) => [name, lane]));
  const spans = new Spans(
    names.length,
    member.length,
    (row) => lanes.get(nameOf(row)) ?? -1,
    (row) => from_ms[row],
    (row) => orEnd(to_ms[row]),
  ).stack();
  /** @param {number} row */
  const roleWords = (row) => `${ROLES[role[row]]}${inferredMark(inferred[row])}`;
  return {
    id: "tasks",
    title: counted(names.length, "task"),
    count: names.length,
    laneHeight: laneHeightFor(spans),
    mostHeight: 300,
    label: (lane) => [names[lane]],

    paint(brush, scene, lane, y, height) {
      paintTiers(brush, spans, lane, y, height, (box, row) => {
        const texts = () => {
          const name = group.shortMemberName(member[row]);
          return [`${name} ${roleWords(row)}`, name];
        };
        if (ROLES[role[row]] === "active") return paintOwner(brush, scene, box, member[row], texts);
        const colour = hues[Math.max(member[row], 0) % HUES];
        brush.outline(box, colour, ROLES[role[row]] === "warm-up" ? [5, 3] : [], 2);
        brush.label(box, texts, ink.muted);
      });
    },

    paintSqueezed(raster, { spotlit }) {
      raster.owners(spans, (row) => member[row], spotlit);
    },

    look(lane, at) {
      const holders = spans.within(lane, at, at);
      const lines = holders.map(
        (span) =>
          `${group.wholeMemberName(member[spans.row[span]])} ${roleWords(spans.row[span])}, ${stretchWords(spans, span)}`,
      );
      return { lines: [`Task ${names[lane]}`, ...lines] };
    },
  };
}
