// A lane for each partition, coloured by its owners, with its pauses on top.
import { element } from "./dom.js";
import { findingLine } from "./event_lanes.js";
import { REASSIGNMENT } from "./group.js";
import { nameLabel } from "./pane.js";
import { run } from "./run.js";
import { HUES, hues, ink, memberFill } from "./theme.js";
import { duration, inferredMark, ownedWords, preciseTime, printable } from "./words.js";

/** @import { Box, Brush } from "./brush.js" */
/** @import { Group } from "./group.js" */
/** @import { Lanes, Scene } from "./pane.js" */
/** @import { Spans } from "./spans.js" */

const TIER_HEIGHT = 15;
const MOST_LANE_HEIGHT = 64;
const RANGE_HEIGHT = 6;
const RANGE_WIDTH = 8;

/** @param {Spans} spans */
export const laneHeightFor = ({ tiers }) =>
  tiers > 1 ? Math.min(tiers * TIER_HEIGHT + 6, MOST_LANE_HEIGHT) : 22;

/** @param {Spans} spans @param {number} span */
export const stretchWords = ({ from, to }, span) =>
  `${preciseTime(from[span] - run.start_ms)} to ${preciseTime(to[span] - run.start_ms)}`;

/**
 * Calls `paint` for each of a lane's spans in view, but for those that would add no pixel.
 * @param {Brush} brush @param {Spans} spans @param {number} lane @param {number} y
 * @param {number} height @param {(box: Box, row: number) => void} paint
 */
export function paintTiers(brush, spans, lane, y, height, paint) {
  const inset = height > 16 ? 2 : Number(height > 8);
  const tierHeight = (height - 2 * inset) / spans.tiers;
  const painted = Array(spans.tiers).fill(NaN);
  for (const span of spans.within(lane, brush.view.from, brush.view.to)) {
    const tier = spans.tier?.[span] ?? 0;
    const top = Math.round(y + inset + tier * tierHeight);
    const gap = Number(spans.tiers > 1 && tierHeight > 4);
    const box = brush.box(
      spans.from[span],
      spans.to[span],
      top,
      Math.max(Math.round(tierHeight) - gap, 1),
    );
    if (box.width === 1 && painted[tier] === box.x) continue;
    painted[tier] = box.x;
    paint(box, spans.row[span]);
  }
}

/** @param {Brush} brush @param {Scene} scene @param {Box} box @param {number} member @param {() => string[]} texts */
export function paintOwner(brush, { spotlit }, box, member, texts) {
  const isDim = member < 0 || (spotlit >= 0 && spotlit !== member);
  const ground = isDim ? ink.line : hues[member % HUES];
  brush.fill(box, isDim || box.width < 6 ? ground : memberFill(brush.pen, member));
  brush.label(box, texts, isDim ? ink.muted : ink.text, ground);
}

/**
 * @param {Brush} brush @param {Scene} scene @param {Spans} spans @param {number} lane
 * @param {{y: number, height: number}} place @param {string} colour
 * @param {(span: number) => string[]} textsOf
 */
function paintBars(brush, { view, pauseWidth }, spans, lane, { y, height }, colour, textsOf) {
  let painted = NaN;
  for (const span of spans.within(lane, view.from, view.to)) {
    // The whole lane's height, so that a pause of every partition is one unbroken bar.
    const box = brush.box(spans.from[span], spans.to[span], y, height, pauseWidth);
    if (box.width <= pauseWidth && painted === box.x) continue;
    painted = box.x;
    const showsOwner = box.width > 24 && height > 16;
    const bar = showsOwner ? { ...box, y: y + 2, height: height - 8 } : box;
    brush.bar(bar, colour);
    brush.label(bar, () => textsOf(span), ink.surface);
  }
}

/** @param {Group} group @returns {Lanes} */
export function partitionLanes(group) {
  const { partitions, owners, pauses, overlaps, ownershipSpans, reassignments, rebalances } = group;
  const findings = group.findings.map((finding) => ({ finding, lane: group.laneOf(finding) }));
  const ranges = (run.records?.ranges ?? []).map((range) => ({
    ...range,
    lane: group.laneOf(range),
  }));
  /** @param {number} span */
  const overlapWords = (span) => {
    const time = duration(overlaps.to[span] - overlaps.from[span]);
    return [`two readers for ${time}`, time];
  };
  /** @param {number} span */
  const pauseWords = (span) => {
    const stall = pauses.row[span] - reassignments.flags.length;
    const flags = stall < 0 ? reassignments.flags[pauses.row[span]] : group.stalls.flags[stall];
    const time = duration(pauses.to[span] - pauses.from[span]);
    if (stall >= 0 && flags & REASSIGNMENT.awaitsFetch)
      return [`paused ${time}, and not fetched since`, time];
    return [`paused ${time}${inferredMark(flags & REASSIGNMENT.inferred)}`, time];
  };
  // A few pauses among thousands of lanes are drawn thicker, but never so that they look like all.
  const mostPaused = rebalances.reduce((most, { costs }) => Math.max(most, costs.paused), 0);
  const squeezedPauseHeight = mostPaused <= 30 ? 3 : 1;
  return {
    id: "partitions",
    title: ownedWords(partitions.length, group.summary),
    count: partitions.length,
    laneHeight: laneHeightFor(owners),
    mostHeight: 16 * 22,

    label: (lane) => {
      const [name, number] = group.shortPartitionLabel(lane);
      return [...nameLabel(name), element("b", number)];
    },

    paint(brush, scene, lane, y, height) {
      paintTiers(brush, owners, lane, y, height, (box, row) => {
        const member = ownershipSpans.member[row];
        paintOwner(brush, scene, box, member, () => [group.shortMemberName(member)]);
      });
      paintBars(brush, scene, overlaps, lane, { y, height }, ink.overlap, overlapWords);
      paintBars(brush, scene, pauses, lane, { y, height }, ink.pause, pauseWords);
      for (const { kind, from_ms, to_ms } of ranges.filter((each) => each.lane === lane)) {
        const box = brush.box(from_ms, to_ms, y + height - RANGE_HEIGHT, RANGE_HEIGHT, RANGE_WIDTH);
        brush.bar(box, kind === "lost" ? ink.fail : ink.warn);
      }
    },

    paintSqueezed(raster, { spotlit, pauseWidth }) {
      raster.owners(owners, (row) => ownershipSpans.member[row], spotlit);
      raster.bars(overlaps, ink.overlap, pauseWidth, squeezedPauseHeight);
      raster.bars(pauses, ink.pause, pauseWidth, squeezedPauseHeight);
    },

    annotate(brush, middleOf) {
      for (const { finding, lane } of findings)
        if (lane >= 0) brush.finding(finding.check.verdict, finding.at_ms, middleOf(lane));
    },

    look(lane, at, slack) {
      const holders = owners.within(lane, at, at);
      const [pause] = [
        ...pauses.within(lane, at, at),
        ...pauses.within(lane, at - slack, at + slack),
      ];
      const shared = overlaps.within(lane, at - slack, at + slack);
      const memberOf = (/** @type {number} */ span) => ownershipSpans.member[owners.row[span]];
      const lines = [
        group.wholePartitionName(lane),
        ...holders.map(
          (span) =>
            `owned by ${group.wholeMemberName(memberOf(span))}, ${stretchWords(owners, span)}`,
        ),
        holders.length ? "" : "no owner",
        pause === undefined ? "" : `${pauseWords(pause)[0]}, ${stretchWords(pauses, pause)}`,
        ...shared.map((span) => `${overlapWords(span)[0]}, ${stretchWords(overlaps, span)}`),
        ...ranges
          .filter((each) => each.lane === lane)
          .filter(({ from_ms, to_ms }) => at >= from_ms - 2 * slack && at <= to_ms + 2 * slack)
          .map(({ message }) => printable(message)),
        ...findings
          .filter((each) => each.lane === lane && Math.abs(each.finding.at_ms - at) <= 2 * slack)
          .map(({ finding }) => findingLine(finding)),
      ];
      if (pause !== undefined) return { lines, rebalance: group.rebalanceOf(pauses.row[pause]) };
      if (shared.length) return { lines, rebalance: group.rebalanceOf(overlaps.row[shared[0]]) };
      return { lines, member: holders.length === 1 ? memberOf(holders[0]) : undefined };
    },
  };
}
