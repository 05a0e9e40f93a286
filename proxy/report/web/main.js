// Ties the parts together: which group is shown, and which of its rebalances.
import { startControls } from "./controls.js";
import { byId } from "./dom.js";
import { Group } from "./group.js";
import { followedGroup, startFollowing } from "./live.js";
import { startPointer } from "./pointer.js";
import { RebalanceList } from "./rebalance_list.js";
import { allFindings, run } from "./run.js";
import { showDetails } from "./rebalance_details.js";
import { showGroupChoice, showSummary } from "./summary.js";
import { startTheme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { showVerdict } from "./verdict.js";

/** @import { CheckedFinding, FiredFault } from "./run.js" */

const timeline = new Timeline();
/** @type {{group: Group, list: RebalanceList} | undefined} */
let chosen;

/** @param {unknown} id */
const groupIndex = (id) => run.groups.findIndex((each) => each.id === id);

/** @param {number} index */
function selectRebalance(index) {
  if (!chosen?.group.rebalances[index]) return;
  timeline.selected = index;
  timeline.moment = null;
  timeline.view.reveal(chosen.group.rebalances[index].start_ms);
  timeline.redraw();
  showDetails(chosen.group, index);
  chosen.list.mark(index);
}

function frameSelectedRebalance() {
  if (chosen && timeline.selected >= 0)
    timeline.view.frame(chosen.group.extentOf(timeline.selected));
}

/** @param {number} index */
function chooseGroup(index) {
  if (chosen?.group.index === index) return chosen.group;
  const group = new Group(index);
  chosen = { group, list: new RebalanceList(group, selectRebalance) };
  timeline.selected = -1;
  timeline.show(group);
  timeline.pointAt(undefined, -1);
  showSummary(group);
  if (group.rebalances.length) selectRebalance(group.mostTelling());
  else showDetails(group, -1);
  return group;
}

/** @param {number} at_ms */
function markMoment(at_ms) {
  timeline.moment = at_ms;
  timeline.element.focus({ preventScroll: true });
  byId("timeline-card").scrollIntoView({ block: "nearest" });
}

/** @param {CheckedFinding} finding */
function jumpToFinding({ group: id, member, topic, partition, at_ms }) {
  const group = chooseGroup(groupIndex(id));
  const { view, panes } = timeline;
  selectRebalance(group.rebalances.filter(({ start_ms }) => start_ms <= at_ms).length - 1);
  const length = Math.min(view.length, view.whole / 4, 60_000);
  view.show(at_ms - length / 2, length);
  markMoment(at_ms);
  const lane = group.partitions.findIndex((each) => each[0] === topic && each[1] === partition);
  const [paneId, pointed] =
    lane >= 0 ? ["partitions", lane] : ["members", group.memberLanes.get(member ?? "") ?? -1];
  timeline.pointAt(
    panes.find(({ lanes }) => pointed >= 0 && lanes.id === paneId),
    pointed,
  );
}

/** @param {FiredFault} fault */
function jumpToFault(fault) {
  const named = groupIndex(fault.rule.group);
  const group = chooseGroup(named >= 0 ? named : (chosen?.group.index ?? 0));
  selectRebalance(group.rebalances.findIndex(({ cause }) => cause.fault === fault.id));
  timeline.view.frame(fault);
  markMoment(fault.from);
}

startTheme(() => {
  timeline.redraw();
  if (chosen) showDetails(chosen.group, timeline.selected);
});
showVerdict(jumpToFinding, jumpToFault);
byId("no-group").hidden = run.groups.length > 0;
byId("group").hidden = byId("checks").hidden = !run.groups.length;
if (run.groups.length) {
  const eventful = [
    groupIndex(followedGroup()),
    groupIndex(allFindings[0]?.group),
    run.groups.findIndex((each) => each.was_faulted),
  ];
  showGroupChoice(chooseGroup);
  startPointer(timeline, selectRebalance, frameSelectedRebalance);
  startControls(timeline, selectRebalance, frameSelectedRebalance);
  chooseGroup(eventful.find((index) => index >= 0) ?? 0);
}
if (run.is_live) startFollowing(() => run.groups[chosen?.group.index ?? -1]?.id);
