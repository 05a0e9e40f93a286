// The top of the page: the verdict, the checks with their findings, and the faults.
import { button, byId, element, fill, fillGradually } from "./dom.js";
import { allFindings, firedFaults, run, timeOf } from "./run.js";
import { figure } from "./summary.js";
import { counted, digits, evidenceWords, joined, printable, ruleWords, shown } from "./words.js";

/** @import { CheckedFinding, FiredFault } from "./run.js" */

const CHECK_VERBS = { fail: "failed", warn: "warned", pass: "passed", skipped: "skipped" };

function showOutcome() {
  const verdict = run.verdict.toUpperCase();
  document.title = `${verdict}: kafault report`;
  const seed = run.seed === null ? "" : `, seed ${shown(String(run.seed))}`;
  fill(byId("verdict"), [
    element(`span.badge.${run.verdict}`, verdict),
    ` after ${timeOf(run.end_ms)}${seed}`,
  ]);
  const began = new Date(run.start_ms).toJSON();
  byId("began").textContent = began ? `${began.slice(0, 19).replace("T", " ")} UTC` : "";
  const reasons = [
    ...run.reasons,
    run.undecodable ? `${counted(run.undecodable, "message")} did not decode` : "",
    run.dry_run ? "a dry run: faults were counted, and did nothing" : "",
    run.complete || run.is_live ? "" : "the recording stops before the end of its run",
  ].filter(Boolean);
  const more = fillGradually(byId("reasons"), reasons, 12, (reason) =>
    element(
      "li",
      reason
        .split("\n")
        .map((line) => printable(line.trim()))
        .join("\n"),
    ),
  );
  if (more) byId("reasons").after(more);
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
  fill(byId("records"), [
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
    const more = fillGradually(list, own, 2, (finding) =>
      element(
        "li",
        button(
          ".link",
          () => jump(finding),
          `at ${timeOf(finding.at_ms)}${finding.group === null ? "" : ` in ${shown(finding.group)}`}`,
        ),
        `: ${printable(finding.message)} `,
        element("small", evidenceWords(finding)),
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
  fill(byId("checks"), [
    element(
      "details",
      element("summary", element("h2", "Checks"), ` ${tally}`),
      element("ul.checks", ...rows),
    ),
    ...troubled,
  ]);
}

/** @param {(fault: FiredFault) => void} jump */
function showFaults(jump) {
  const list = element("ul.rows");
  const more = fillGradually(list, run.faults, 4, (fault) => {
    const fired = firedFaults.find(({ id }) => id === fault.id);
    const hits = fired && `${counted(fired.hits, "hit")}, from ${timeOf(fired.from)}`;
    const when = fired && run.groups.length ? button(".link", () => jump(fired), hits) : hits;
    return element(
      "li",
      element("span.badge.fault", `Fault ${fault.id}`),
      element("code", ruleWords(fault)),
      " ",
      when ?? element("b", "never fired"),
    );
  });
  fill(byId("faults"), [list, more]).hidden = !run.faults.length;
}

/** @param {(finding: CheckedFinding) => void} jumpToFinding @param {(fault: FiredFault) => void} jumpToFault */
export function showVerdict(jumpToFinding, jumpToFault) {
  showOutcome();
  showRecords();
  showChecks(jumpToFinding);
  showFaults(jumpToFault);
  byId("caveat").textContent = run.caveat;
}
