// The lanes at the top: the time axis, rebalances, faults, findings and a script's marks.
import { run, timeOf } from "./run.js";
import { Spans } from "./spans.js";
import { ink } from "./theme.js";
import { causeWords, counted, preciseTime, printable, ruleWords, tookWords } from "./words.js";

/** @import { Group } from "./group.js" */
/** @import { Lanes } from "./pane.js" */
/** @import { CheckedFinding, FiredFault } from "./run.js" */

const MOST_FAULT_TIERS = 4;
const FAULT_TIER_HEIGHT = 20;

/** @param {FiredFault} fault */
export const faultLine = (fault) =>
  `Fault ${fault.id}: ${ruleWords(fault)} (${counted(fault.hits, "hit")}, from ${timeOf(fault.from)})`;

/** @param {CheckedFinding} finding */
export const findingLine = ({ check, at_ms, message }) =>
  `${check.verdict} ${check.name} at ${timeOf(at_ms)}: ${printable(message)}`;

/**
 * @param {string} name @param {number} laneHeight
 * @param {Lanes["paint"]} paint @param {Lanes["look"]} look @returns {Lanes}
 */
function oneLane(name, laneHeight, paint, look) {
  const id = name.toLowerCase();
  return { id, count: 1, laneHeight, mostHeight: laneHeight, label: () => [name], paint, look };
}

export function axisLane() {
  return oneLane(
    "Time",
    24,
    (brush, { view }, _, y, height) => {
      const { step, times } = view.ticks();
      for (const at of times) {
        const x = Math.round(view.x(at));
        const text = preciseTime(at - run.start_ms, step);
        brush.label({ x, y, width: view.width - x, height }, () => [text], ink.muted);
      }
    },
    () => ({ lines: [] }),
  );
}

/** @param {Group} group */
export function rebalanceLane({ rebalances }) {
  /** @param {number} index @param {number} at */
  const distance = (index, at) =>
    Math.max(rebalances[index].start_ms - at, at - (rebalances[index].end_ms ?? run.end_ms), 0);
  /** Where each label drawn ends, since a click on it counts. @type {Map<number, number>} */
  const labelEnds = new Map();
  return oneLane(
    "Rebalances",
    28,
    (brush, { view, selected, pauseWidth }, _, y, height) => {
      labelEnds.clear();
      rebalances.forEach((rebalance, index) => {
        const { number, start_ms, end_ms, cause } = rebalance;
        if (start_ms > view.to || (end_ms ?? run.end_ms) < view.from) return;
        const box = brush.box(
          start_ms,
          end_ms ?? run.end_ms,
          y + 4,
          height - 8,
          2 * pauseWidth - 1,
        );
        const colour = index === selected ? ink.accent : ink.muted;
        const words = causeWords(cause);
        const texts = () => [
          `${number}  ${words}`,
          `${number}  ${words.split(/[:,]/)[0]}`,
          `${number}`,
        ];
        const next = Math.min(view.x(rebalances[index + 1]?.start_ms ?? Infinity), view.width);
        const beside = { ...box, x: box.x + box.width, width: next - box.x - box.width };
        brush.fill(box, colour);
        if (box.width > beside.width) return brush.label(box, texts, ink.surface);
        const width = brush.label(beside, texts, index === selected ? ink.accent : ink.text);
        labelEnds.set(index, view.timeAt(beside.x + width));
      });
    },
    (_, at, slack) => {
      let nearest = -1;
      rebalances.forEach(({ start_ms }, index) => {
        const isOnLabel = at >= start_ms && at <= (labelEnds.get(index) ?? -Infinity);
        const isNearer = nearest < 0 || distance(index, at) < distance(nearest, at);
        if (isNearer && (isOnLabel || distance(index, at) <= 2 * slack)) nearest = index;
      });
      if (nearest < 0) return { lines: [] };
      const found = rebalances[nearest];
      const heading = `Rebalance ${found.number} at ${timeOf(found.start_ms)}, ${tookWords(found)}`;
      return { lines: [heading, causeWords(found.cause)], rebalance: nearest };
    },
  );
}

/** @param {Group} group */
export function faultLane(group) {
  const faults = group.faults.map((each) => ({ ...each, lane: 0 })).sort((a, b) => a.from - b.from);
  const spans = Spans.of(1, faults).stack();
  const tiers = Math.min(spans.tiers, MOST_FAULT_TIERS);
  return oneLane(
    "Faults",
    tiers * FAULT_TIER_HEIGHT + 4,
    (brush, { view }, _, y) => {
      for (const span of spans.within(0, view.from, view.to)) {
        const fault = faults[span];
        const top = y + 4 + ((spans.tier?.[span] ?? 0) % tiers) * FAULT_TIER_HEIGHT;
        const box = brush.box(fault.from, fault.to, top, FAULT_TIER_HEIGHT - 4, 3);
        const words = ruleWords(fault);
        const texts = () => [
          `${fault.id}  ${words}`,
          `${fault.id}  ${words.split(" ")[0]}`,
          `${fault.id}`,
        ];
        const next = Math.min(view.x(faults[span + 1]?.from ?? Infinity), view.width);
        const beside = { ...box, x: box.x + box.width, width: next - box.x - box.width };
        brush.fill(box, ink.fault);
        if (box.width > Math.min(beside.width, 120)) brush.label(box, texts, ink.surface);
        else brush.label(beside, texts, ink.fault);
      }
    },
    (_, at, slack) => ({
      lines: spans.within(0, at - slack, at + slack).map((span) => faultLine(faults[span])),
    }),
  );
}

/** @param {Group} group */
export function findingLane({ findings }) {
  return oneLane(
    "Findings",
    22,
    (brush, _scene, _lane, y, height) => {
      // Failures go on top.
      for (const { check, at_ms } of [...findings].reverse())
        brush.finding(check.verdict, at_ms, y + height / 2);
    },
    (_, at, slack) => ({
      lines: findings.filter(({ at_ms }) => Math.abs(at_ms - at) <= 2 * slack).map(findingLine),
    }),
  );
}

/** @param {NonNullable<Run["marks"]>} marks */
export function markLane(marks) {
  return oneLane(
    "Marks",
    22,
    (brush, { view }, _, y, height) => {
      marks.forEach(({ at_ms, text }, index) => {
        if (at_ms < view.from || at_ms > view.to) return;
        const pole = brush.box(at_ms, at_ms, y + 3, height - 6, 2);
        const next = Math.min(view.x(marks[index + 1]?.at_ms ?? Infinity), view.width);
        const texts = () => [printable(text), `${printable(text.split(" ")[0])}\u2026`];
        brush.fill(pole, ink.text);
        brush.label({ ...pole, x: pole.x + 1, width: next - pole.x }, texts, ink.text);
      });
    },
    (_, at, slack) => ({
      lines: marks
        .filter(({ at_ms }) => Math.abs(at_ms - at) <= 2 * slack)
        .map(({ at_ms, text }) => `At ${timeOf(at_ms)}: ${printable(text)}`),
    }),
  );
}
