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
    " A known bug: ",
    Object.assign(anchor, { href: link, rel: "noreferrer" }),
  );
}

/** @param {Diagnosis} diagnosis */
export const cureOf = ({ cure, likely_cause, link }) =>
  element(
    "p.cure",
    element("b", "What to change: "),
    `${printable(cure)} `,
    element(
      "small",
      likely_cause in LIKELY_CAUSES && `The likelier cause is ${LIKELY_CAUSES[likely_cause]}.`,
      knownBug(link),
    ),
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
