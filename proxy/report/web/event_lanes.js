// The lanes at the top: the time axis, rebalances, faults, findings and a script's marks.
import { run, timeOf } from "./run.js";
import { Spans } from "./spans.js";
import { ink } from "./theme.js";
import {
  causeWords,
  counted,
  eventWords,
  preciseTime,
  printable,
  ruleWords,
  tookWords,
} from "./words.js";

/** @import { Group } from "./group.js" */
/** @import { Lanes } from "./pane.js" */
/** @import { CheckedFinding, FiredFault, Subject } from "./run.js" */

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
 * @param {Lanes["paint"]} paint @param {NonNullable<Lanes["list"]>} list @returns {Lanes}
 */
function oneLane(name, laneHeight, paint, list) {
  return {
    id: name.toLowerCase(),
    count: 1,
    laneHeight,
    mostHeight: laneHeight,
    label: () => [name],
    paint,
    list,
    look: (_, at, slack) => ({ lines: list(at - 2 * slack, at + 2 * slack) }),
  };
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
    () => [],
  );
}

/** @param {Rebalance} rebalance */
const rebalanceLines = (rebalance) => [
  `Rebalance ${rebalance.number} at ${timeOf(rebalance.start_ms)}, ${tookWords(rebalance)}`,
  causeWords(rebalance.cause),
];

/** @param {Group} group @returns {Lanes} */
export function rebalanceLane(group) {
  const { rebalances } = group;
  /** @param {number} index @param {number} at */
  const distance = (index, at) =>
    Math.max(rebalances[index].start_ms - at, at - (rebalances[index].end_ms ?? run.end_ms), 0);
  /** When each label drawn ends, since a click on it counts. @type {Map<number, () => number>} */
  const labelEnds = new Map();
  /** @type {Lanes["look"]} */
  const look = (_, at, slack) => {
    let nearest = -1;
    rebalances.forEach(({ start_ms }, index) => {
      const isOnLabel = at >= start_ms && at <= (labelEnds.get(index)?.() ?? -Infinity);
      const isNearer = nearest < 0 || distance(index, at) < distance(nearest, at);
      if (isNearer && (isOnLabel || distance(index, at) <= 2 * slack)) nearest = index;
    });
    return nearest < 0
      ? { lines: [] }
      : { lines: rebalanceLines(rebalances[nearest]), rebalance: nearest };
  };
  const lane = oneLane(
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
        const words = group.shortCause(cause);
        const texts = () => [
          `${number}  ${words}`,
          `${number}  ${words.split(/[:,] /)[0]}`,
          `${number}`,
        ];
        const next = Math.min(view.x(rebalances[index + 1]?.start_ms ?? Infinity), view.width);
        const beside = { ...box, x: box.x + box.width, width: next - box.x - box.width };
        brush.bar(box, colour);
        if (box.width > beside.width) return brush.label(box, texts, ink.surface);
        const label = brush.label(beside, texts, index === selected ? ink.accent : ink.text);
        labelEnds.set(index, () => view.timeAt(label.end));
      });
    },
    (from, to) =>
      rebalances
        .filter(({ start_ms, end_ms }) => start_ms <= to && (end_ms ?? run.end_ms) >= from)
        .map((each) => rebalanceLines(each).join(": ")),
  );
  return { ...lane, look };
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
        brush.bar(box, ink.fault);
        if (box.width > Math.min(beside.width, 120)) brush.label(box, texts, ink.surface);
        else brush.label(beside, texts, ink.fault);
      }
    },
    (from, to) => spans.within(0, from, to).map((span) => faultLine(faults[span])),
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
    (from, to) => findings.filter(({ at_ms }) => at_ms >= from && at_ms <= to).map(findingLine),
  );
}

/**
 * A pole for each moment, with its text beside it.
 * @param {string} name @param {"text" | "accent"} colour
 * @param {{at_ms: number, texts: string[]}[]} poles in the order of time, each with its fullest text first
 */
function poleLane(name, colour, poles) {
  return oneLane(
    name,
    22,
    (brush, { view }, _, y, height) => {
      poles.forEach(({ at_ms, texts }, index) => {
        if (!view.has(at_ms)) return;
        const pole = brush.box(at_ms, at_ms, y + 3, height - 6, 2);
        const next = Math.min(view.x(poles[index + 1]?.at_ms ?? Infinity), view.width);
        brush.fill(pole, ink[colour]);
        brush.label({ ...pole, x: pole.x + 1, width: next - pole.x }, () => texts, ink[colour]);
      });
    },
    (from, to) =>
      poles
        .filter(({ at_ms }) => at_ms >= from && at_ms <= to)
        .map(({ at_ms, texts }) => `At ${timeOf(at_ms)}: ${texts[0]}`),
  );
}

/** @param {NonNullable<Run["marks"]>} marks */
export function markLane(marks) {
  const poles = marks.map(({ at_ms, text }) => ({
    at_ms,
    texts: [printable(text), `${printable(text.split(" ")[0])}\u2026`],
  }));
  return poleLane("Marks", "text", poles);
}

/** @param {Subject} subject */
export function evidenceLane({ events }) {
  const poles = events.map((event) => ({
    at_ms: event.at_ms,
    texts: [
      `${eventWords(event)}, line ${event.line}`,
      eventWords(event),
      eventWords({ ...event, error: null }),
    ],
  }));
  return poleLane(
    "Evidence",
    "accent",
    poles.sort((a, b) => a.at_ms - b.at_ms),
  );
}
