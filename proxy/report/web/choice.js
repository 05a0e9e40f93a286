// What the reader has chosen: a group, a rebalance, and a finding, diagnosis or fault.
import { writeAddress } from "./address.js";
import { byId } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { Group } from "./group.js";
import { showGroupChoice } from "./group_choice.js";
import { isServed } from "./live.js";
import { showMember } from "./member_details.js";
import { showDetails } from "./rebalance_details.js";
import { RebalanceList } from "./rebalance_list.js";
import {
  allDiagnoses,
  allFindings,
  firedFaults,
  groupIndexOf,
  groupKey,
  membersOf,
  run,
} from "./run.js";
import { showSummary } from "./summary.js";
import { Timeline } from "./timeline.js";

/** @import { Subject } from "./run.js" */

/** Around evidence of a single moment. */
const VIEW_OF_A_MOMENT_MS = 30_000;

/** @param {string | null | undefined} key */
const subjectOf = (key) => [...allDiagnoses, ...allFindings].find((each) => each.key === key);

/** @param {string | undefined} key */
const groupAt = (key) => run.groups.findIndex((each) => groupKey(each) === key);

/** The group that a reader most likely came for. */
function mostTellingGroup() {
  const places = [...allDiagnoses.slice(0, 1), ...allFindings.slice(0, 1)].map(groupIndexOf);
  places.push(run.groups.findIndex(({ faults }) => faults.length));
  return places.find((index) => index >= 0) ?? 0;
}

/** It holds keys and numbers, which outlast the data that a live page replaces. */
export class Choice {
  constructor() {
    this.timeline = new Timeline(() => this.onDraw());
    this.list = new RebalanceList((index) => this.selectRebalance(index));
    /** Whether the newest rebalance is the one to show. */
    this.follow = /** @type {HTMLInputElement} */ (byId("follow"));
    this.follow.addEventListener("change", () => this.follow.checked && this.followNewest());
    /** @type {Group | undefined} */
    this.group = undefined;
    /** @type {number | undefined} */
    this.rebalanceNumber = undefined;
    /** @type {string | undefined} */
    this.subjectKey = undefined;
    /** @type {number | undefined} */
    this.faultId = undefined;
  }

  /** Shows the present data of a group, and starts afresh if that is another. @param {number} index */
  load(index) {
    const before = this.group?.key;
    this.group = run.groups[index] && new Group(index);
    byId("no-group").hidden = !!this.group;
    byId("group").hidden = !this.group;
    if (!this.group) return;
    if (this.group.key !== before) {
      this.subjectKey = this.faultId = undefined;
      this.rebalanceNumber = this.group.rebalances[this.group.mostTelling()]?.number;
    }
    this.timeline.show(this.group);
    showSummary(this.group);
    showGroupChoice(this.group.key, (key) => this.chooseGroup(key));
  }

  /** @param {number} index or -1 to stay */
  turnTo(index) {
    if (index >= 0 && index !== this.group?.index) this.load(index);
  }

  render() {
    const { group, timeline } = this;
    const subject = subjectOf(this.subjectKey);
    showEvidence(group, subject, () => this.closeEvidence());
    if (!group) return;
    if (this.follow.checked) this.rebalanceNumber = group.rebalances.at(-1)?.number;
    const index = group.rebalances.findIndex(({ number }) => number === this.rebalanceNumber);
    const fault = firedFaults.find(({ id }) => id === this.faultId);
    timeline.select(index, subject, subject?.at_ms ?? fault?.from ?? null);
    this.list.show(group, index);
    const absence = fault
      ? `Fault ${fault.id} caused no rebalance in this group.`
      : subject
        ? "The group did not rebalance in this time."
        : group.rebalances.length
          ? "No rebalance is chosen."
          : "No rebalance was seen.";
    showDetails(group, index, absence);
    const areReaders = group.summary.protocol === "assign";
    byId("rebalance-panes").hidden = byId("rebalance-buttons").hidden = areReaders;
  }

  /** After an update, or a change of theme. */
  refresh() {
    const index = groupAt(this.group?.key);
    this.timeline.view.fitRun(this.follow.checked);
    this.load(index >= 0 ? index : mostTellingGroup());
    this.render();
  }

  onDraw() {
    const { group, timeline } = this;
    if (!group) return;
    showMember(group, timeline.spotlit);
    const { view } = timeline;
    const subject = subjectOf(this.subjectKey);
    writeAddress({
      [group.summary.protocol === "assign" ? "readers" : "group"]: group.summary.id,
      [subject && "check" in subject ? "finding" : "diagnosis"]: subject?.key,
      fault: this.faultId,
      rebalance: !this.follow.checked && this.rebalanceNumber,
      member: group.members[timeline.spotlit]?.name,
      from: !view.isWhole && Math.round(view.from - run.start_ms),
      to: !view.isWhole && Math.round(view.to - run.start_ms),
    });
  }

  /** Shows what an address holds, as far as the run has it. @param {URLSearchParams} address */
  open(address) {
    const kind = address.has("readers") ? "readers" : "group";
    const named = address.has(kind) ? groupAt(`${kind}=${address.get(kind)}`) : -1;
    const subject = subjectOf(address.get("finding") ?? address.get("diagnosis"));
    const fault = firedFaults.find(({ id }) => String(id) === address.get("fault"));
    this.group = undefined;
    this.follow.checked = isServed && !address.has("rebalance");
    this.load(named >= 0 ? named : mostTellingGroup());
    this.timeline.view.showAll();
    if (subject) this.jumpToSubject(subject);
    else if (fault) this.jumpToFault(fault.id);
    if (address.has("rebalance")) this.rebalanceNumber = Number(address.get("rebalance"));
    this.render();
    const [from, to] = ["from", "to"].map((end) => Number(address.get(end) ?? NaN));
    if (from < to && Number.isFinite(to - from))
      this.timeline.view.show(run.start_ms + from, to - from);
    else if (address.has(kind)) this.timeline.view.showAll();
    this.timeline.spotlight(address.get("member"));
  }

  /** @param {string} key */
  chooseGroup(key) {
    this.turnTo(groupAt(key));
    this.render();
  }

  /** @param {number} index */
  selectRebalance(index) {
    const rebalance = this.group?.rebalances[index];
    if (!rebalance) return;
    this.follow.checked = false;
    this.rebalanceNumber = rebalance.number;
    this.faultId = undefined;
    this.timeline.view.reveal(rebalance.start_ms);
    this.render();
  }

  frameRebalance() {
    const { view, selected } = this.timeline;
    if (this.group && selected >= 0) view.frame(this.group.extentOf(selected));
  }

  followNewest() {
    this.subjectKey = this.faultId = undefined;
    this.render();
    this.timeline.view.reveal(this.group?.rebalances.at(-1)?.start_ms ?? run.end_ms);
  }

  closeEvidence() {
    this.subjectKey = undefined;
    if (this.rebalanceNumber !== undefined) this.faultId = undefined;
    this.timeline.element.focus({ preventScroll: true });
    this.render();
  }

  /** @param {HTMLElement} card */
  bringIntoView(card) {
    this.follow.checked = false;
    this.render();
    this.timeline.element.focus({ preventScroll: true });
    card.scrollIntoView({ block: "start" });
  }

  /** @param {Subject} clicked which may be of the data before the last update */
  jumpToSubject(clicked) {
    const subject = subjectOf(clicked.key) ?? clicked;
    const { key, from, to } = subject;
    this.turnTo(groupIndexOf(subject));
    const { group, timeline } = this;
    const during = group?.rebalances.filter(
      ({ start_ms, end_ms }) => start_ms <= to && (end_ms ?? run.end_ms) >= from,
    );
    this.subjectKey = key;
    this.faultId = undefined;
    this.rebalanceNumber = during?.at(-1)?.number;
    timeline.view.frame(subject, to > from ? undefined : VIEW_OF_A_MOMENT_MS);
    this.bringIntoView(byId("evidence"));
    if (!group) return;
    const lane = "check" in subject ? group.laneOf(subject) : -1;
    if (lane >= 0) timeline.pointAtLane("partitions", lane);
    else timeline.pointAtLane("members", group.memberLanes.get(membersOf(subject)[0]) ?? -1);
  }

  /** @param {number} faultId */
  jumpToFault(faultId) {
    const fault = firedFaults.find(({ id }) => id === faultId);
    if (!fault) return;
    if (!run.groups[this.group?.index ?? -1]?.faults.includes(faultId)) {
      const caused = run.groups.findIndex(({ faults }) => faults.includes(faultId));
      this.turnTo(caused >= 0 ? caused : run.groups.findIndex(({ id }) => id === fault.rule.group));
    }
    this.subjectKey = undefined;
    this.faultId = faultId;
    this.rebalanceNumber = this.group?.rebalances.find(({ cause, also }) =>
      [cause, ...also].some((each) => each.fault === faultId),
    )?.number;
    this.timeline.view.frame(fault);
    this.bringIntoView(byId("timeline-card"));
  }
}
