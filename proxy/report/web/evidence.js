// A finding or a diagnosis: what it means, and the requests that show it.
import { CHECK_MEANINGS } from "./check_meanings.js";
import { blameOf, cureOf } from "./diagnoses.js";
import { button, byId, element, gauge, refill, table } from "./dom.js";
import { requestTable } from "./rebalance_details.js";
import { membersOf, run, timeOf } from "./run.js";
import { duration, inferredMark, placeWords, preciseTime, printable } from "./words.js";

/** @import { Group } from "./group.js" */
/** @import { Subject } from "./run.js" */

/** @param {Subject} subject */
function eventTable({ key, events, from, to }) {
  const headings = [
    "At",
    "Request or event",
    "Error",
    "Connection",
    "Line",
    to > from ? `Over ${duration(to - from)}` : "",
  ];
  const sorted = [...events].sort((a, b) => a.at_ms - b.at_ms);
  return table({ id: "events", key, title: "What shows it", headings, few: 6 }, sorted, (event) => {
    const share = (event.at_ms - from) / Math.max(to - from, 1);
    return [
      preciseTime(Math.max(event.at_ms - run.start_ms, 0)),
      printable(event.what ?? "event"),
      event.error && element("code", event.error),
      event.connection !== null && String(event.connection),
      String(event.line),
      to > from && gauge(share, share),
    ];
  });
}

/** What its members sent in the rebalances of that time. @param {Group} group @param {Subject} subject */
function memberRequests(group, subject) {
  const { key, from, to } = subject;
  const lanes = membersOf(subject).map((name) => group.memberLanes.get(name));
  const { member, asked_ms, delivered_ms } = group.steps;
  const rows = [...member.keys()].filter(
    (row) =>
      lanes.includes(member[row]) &&
      asked_ms[row] <= to &&
      Math.max(asked_ms[row], delivered_ms[row]) >= from,
  );
  const title = "Requests in the rebalances of this time";
  return requestTable(group, { id: "member-requests", key, title, few: 4 }, rows, subject, (at) =>
    preciseTime(Math.max(at - run.start_ms, 0)),
  );
}

/** @param {Group | undefined} group @param {Subject | undefined} subject @param {() => void} close */
export function showEvidence(group, subject, close) {
  const card = byId("evidence");
  card.hidden = !subject;
  if (!subject) return;
  const isFinding = "check" in subject;
  const heading = element(
    "h2",
    isFinding && element(`span.badge.${subject.check.verdict}`, subject.check.verdict),
    `${printable(isFinding ? subject.check.name : subject.kind)} `,
    element("small", placeWords(timeOf(subject.at_ms), subject.group)),
  );
  refill(card, [
    element("div.spread", heading, button("", close, "Close")),
    isFinding && element("p.meaning", CHECK_MEANINGS[subject.check.name]),
    element("p", printable(subject.message), !isFinding && inferredMark(subject.inferred)),
    isFinding ? element("p.cure", blameOf(subject)) : cureOf(subject),
    element("div.tables", eventTable(subject), group && memberRequests(group, subject)),
  ]);
}
