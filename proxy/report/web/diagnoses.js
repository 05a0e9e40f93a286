// What is wrong with the groups, and what to change.
import { button, byId, element, fillGradually, refill } from "./dom.js";
import { allDiagnoses, timeOf } from "./run.js";
import { inferredMark, placeWords, printable } from "./words.js";

/** @import { Subject } from "./run.js" */

const LIKELY_CAUSES = {
  application: "the application",
  setting: "a setting",
  "client-library": "the client library",
  cluster: "the cluster",
};

/** @param {string | null} link */
function knownBug(link) {
  if (!link?.startsWith("https://")) return null;
  const anchor = element("a", printable(link));
  return element(
    "span",
    " This client has a known bug that can do this: ",
    Object.assign(anchor, { href: link, rel: "noreferrer" }),
  );
}

/** @param {Diagnosis | Finding} subject */
export const blameOf = (subject) =>
  element(
    "small",
    `The likeliest cause is ${LIKELY_CAUSES[subject.likely_cause]}.`,
    "known_bug" in subject && knownBug(subject.known_bug),
  );

/** @param {Diagnosis} diagnosis */
export const cureOf = (diagnosis) =>
  element(
    "p.cure",
    element("b", "What to change: "),
    `${printable(diagnosis.cure)} `,
    blameOf(diagnosis),
  );

/** @param {(subject: Subject) => void} jump */
export function showDiagnoses(jump) {
  const list = element("ul.rows");
  const more = fillGradually("diagnoses", list, allDiagnoses, 4, (diagnosis) =>
    element(
      "li",
      element("span.badge.warn", printable(diagnosis.kind)),
      button(".link", () => jump(diagnosis), placeWords(timeOf(diagnosis.at_ms), diagnosis.group)),
      `: ${printable(diagnosis.message)}${inferredMark(diagnosis.inferred)}`,
      cureOf(diagnosis),
    ),
  );
  refill(byId("diagnoses"), [element("h2", "Diagnoses"), list, more]).hidden = !allDiagnoses.length;
}
