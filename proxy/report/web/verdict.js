// The top of the page: the verdict, the checks with their findings, and the faults.
import { button, byId, element, fillGradually, refill } from "./dom.js";
import { isServed } from "./live.js";
import { allFindings, firedFaults, run, timeOf } from "./run.js";
import { figure } from "./summary.js";
import { counted, digits, joined, placeWords, printable, ruleWords, shown } from "./words.js";

/** @import { CheckedFinding } from "./run.js" */

const CHECK_VERBS = { fail: "failed", warn: "warned", pass: "passed", skipped: "skipped" };

function showOutcome() {
  const verdict = run.verdict.toUpperCase();
  const soFar = run.is_live ? " so far" : "";
  document.title = `${verdict}${soFar}: kafault report`;
  byId("loss").hidden = true;
  const seed = run.seed === null ? "" : `, seed ${shown(String(run.seed))}`;
  refill(byId("verdict"), [
    element(`span.badge.${run.verdict}`, verdict),
    `${soFar} after ${timeOf(run.end_ms)}${seed}`,
  ]);
  const began = new Date(run.start_ms).toJSON();
  byId("began").textContent = began ? `${began.slice(0, 19).replace("T", " ")} UTC` : "";
  const reasons = [
    ...run.reasons,
    run.undecodable ? `${counted(run.undecodable, "message")} did not decode` : "",
    run.dry_run ? "a dry run: faults were counted, and did nothing" : "",
    run.is_live && !isServed ? "this is a copy, taken while the proxy was serving" : "",
    run.complete || run.is_live ? "" : "the recording stops before the end of its run",
  ].filter(Boolean);
  const list = element("ul");
  const more = fillGradually("reasons", list, reasons, 12, (reason) =>
    element(
      "li",
      reason
        .split("\n")
        .map((line) => printable(line.trim()))
        .join("\n"),
    ),
  );
  refill(byId("reasons"), [list, more]);
}

/** The last verdict may no longer hold, so it loses its place and colour. @param {string} why @param {Date} heard */
export function showLoss(why, heard) {
  document.title = "Not live: kafault report";
  refill(byId("verdict"), [element("span.badge", "NOT LIVE"), ` after ${timeOf(run.end_ms)}`]);
  const when = heard.toJSON().slice(11, 19);
  refill(byId("loss"), [
    `${printable(why)}. This is what it knew at ${when} UTC, when the verdict so far was ${run.verdict}.`,
  ]).hidden = false;
}

function showRecords() {
  if (!run.records) return;
  const { lost, duplicated, pending, handled, dead_lettered, fed } = run.records;
  const counts = {
    "Records lost": lost,
    Duplicated: duplicated,
    Pending: pending,
    Handled: handled,
  };
  refill(byId("records"), [
    ...Object.entries(counts).map(([name, count]) => figure(name, digits(count))),
    dead_lettered > 0 && figure("Dead-lettered", digits(dead_lettered)),
    figure("Input", digits(fed)),
  ]).hidden = false;
}

/** @param {(finding: CheckedFinding) => void} jump */
function showChecks(jump) {
  const byVerdict = Object.entries(CHECK_VERBS).map(([verdict, verb]) => ({
    verb,
    checks: run.checks.filter((check) => check.verdict === verdict),
  }));
  const tally = joined(
    byVerdict.map(({ verb, checks }) => checks.length && `${checks.length} ${verb}`),
  );
  const rows = byVerdict.flatMap(({ checks }) =>
    checks.map(({ name, verdict, reason }) =>
      element(
        "li",
        element(`span.badge.${verdict}`, verdict),
        element("code", name),
        reason && element("small", printable(reason)),
      ),
    ),
  );
  const troubled = [...new Set(allFindings.map(({ check }) => check))].map((check) => {
    const list = element("ul.rows");
    const own = allFindings.filter((finding) => finding.check === check);
    const more = fillGradually(check.name, list, own, 2, (finding) =>
      element(
        "li",
        button(".link", () => jump(finding), placeWords(timeOf(finding.at_ms), finding.group)),
        `: ${printable(finding.message)}`,
      ),
    );
    return element(
      "div.findings",
      element(
        "h3",
        element(`span.badge.${check.verdict}`, check.verdict),
        element("code", check.name),
      ),
      list,
      more,
      check.has_more_findings && element("small", " There were more than are kept."),
    );
  });
  refill(byId("tally"), [` ${tally}`]);
  refill(byId("check-list"), rows);
  refill(byId("findings"), troubled);
  byId("checks").hidden = !run.groups.length && !troubled.length;
}

/** @param {(id: number) => void} jump */
function showFaults(jump) {
  const list = element("ul.rows");
  const more = fillGradually("faults", list, run.faults, 4, (fault) => {
    const fired = firedFaults.find(({ id }) => id === fault.id);
    const hits = fired && `${counted(fired.hits, "hit")}, from ${timeOf(fired.from)}`;
    const when = fired && run.groups.length ? button(".link", () => jump(fired.id), hits) : hits;
    return element(
      "li",
      element("span.badge.fault", `Fault ${fault.id}`),
      element("code", ruleWords(fault)),
      " ",
      when ?? element("b", "never fired"),
    );
  });
  refill(byId("faults"), [list, more]).hidden = !run.faults.length;
}

/** @param {(finding: CheckedFinding) => void} jumpToFinding @param {(id: number) => void} jumpToFault */
export function showVerdict(jumpToFinding, jumpToFault) {
  showOutcome();
  showRecords();
  showChecks(jumpToFinding);
  showFaults(jumpToFault);
  refill(byId("caveat"), [run.caveat]);
}
