// A lane for each member: when it was in the group, how much it had, and the faults aimed at it.
import { element } from "./dom.js";
import { faultLine, findingLine } from "./event_lanes.js";
import { ROLES } from "./group.js";
import { PARTITIONS_HELD, findOwnedCounts, findStays } from "./owned_counts.js";
import { nameLabel } from "./pane.js";
import { Spans } from "./spans.js";
import { HUES, hues, ink, memberFill, swatch } from "./theme.js";
import { counted, joined, ownedWords, shown } from "./words.js";

/** @import { Group } from "./group.js" */
/** @import { Lanes } from "./pane.js" */

/** From the fullest to the shortest. @param {number[]} counts @param {Summary} summary */
function holdingWords(counts, summary) {
  const tasks = joined(ROLES.map((role, kind) => counts[kind] && `${counts[kind]} ${role}`));
  const partitions = ownedWords(counts[PARTITIONS_HELD], summary);
  const taskCount = counts.slice(0, PARTITIONS_HELD).reduce((a, b) => a + b);
  return tasks
    ? [`${tasks}; ${partitions}`, tasks, counted(taskCount, "task")]
    : [partitions, `${counts[PARTITIONS_HELD]}`];
}

/** @param {Member} member */
function memberDetails({ bypasses, instance_id, application_server, rack, pid, software }) {
  return joined([
    bypasses && "bypasses the proxy",
    application_server && shown(application_server),
    instance_id && `instance ${shown(instance_id)}`,
    rack && `rack ${shown(rack)}`,
    pid && `pid ${pid}`,
    software && shown(software),
  ]);
}

/** @param {Group} group @returns {Lanes} */
export function memberLanes(group) {
  const { members } = group;
  const ownedCounts = findOwnedCounts(group);
  const stayList = findStays(group);
  const held = Spans.of(members.length, ownedCounts);
  const stays = Spans.of(members.length, stayList);
  const holdsNothing = group.summary.protocol === "other" && !group.partitions.length;
  const areReaders = group.summary.protocol === "assign";
  return {
    id: "members",
    title: counted(members.length, areReaders ? "reader" : "member"),
    count: members.length,
    laneHeight: 24,
    mostHeight: (holdsNothing ? 18 : 7) * 24,

    label(lane) {
      const { application_server, bypasses } = members[lane];
      const aside = bypasses ? "bypasses the proxy" : shown(application_server ?? "");
      return [
        swatch(lane),
        ...nameLabel(group.shortMemberName(lane)),
        aside && element("small", aside),
      ];
    },

    paint(brush, { view, spotlit }, lane, y, height) {
      const inset = height > 16 ? 3 : 1;
      const paint = spotlit < 0 || spotlit === lane ? memberFill(brush.pen, lane) : ink.line;
      const ground = paint === ink.line ? paint : hues[lane % HUES];
      for (const span of stays.within(lane, view.from, view.to)) {
        const box = brush.box(stays.from[span], stays.to[span], y + inset, height - 2 * inset);
        if (holdsNothing) brush.fill(box, paint);
        else brush.fill({ ...box, y: y + Math.floor(height / 2) - 1, height: 2 }, ground);
        if (holdsNothing) brush.label(box, () => ["in the group"], ink.text, ground);
      }
      for (const span of held.within(lane, view.from, view.to)) {
        const box = brush.box(held.from[span], held.to[span], y + inset, height - 2 * inset);
        const isWide = box.width > 6;
        brush.fill({ ...box, width: box.width - Number(isWide) }, isWide ? paint : ground);
        brush.label(
          box,
          () => holdingWords(ownedCounts[held.row[span]].counts, group.summary),
          ink.text,
          ground,
        );
      }
    },

    paintSqueezed(raster, { spotlit }) {
      if (holdsNothing) raster.owners(stays, (row) => stayList[row].lane, spotlit);
      else raster.owners(held, (row) => ownedCounts[row].lane, spotlit);
    },

    annotate(brush, middleOf, laneHeight) {
      const height = Math.max(laneHeight - 2, 4);
      for (const { from, to, victims, id, rule } of group.faults) {
        for (const lane of from <= brush.view.to && to >= brush.view.from ? victims : []) {
          const box = brush.box(from, to, Math.round(middleOf(lane) - height / 2), height, 4);
          const texts = () => [`${rule.kill ? "killed by " : ""}fault ${id}`, `fault ${id}`];
          brush.fill(box, ink.fault, 0.14);
          brush.outline(box, ink.fault, [], 2);
          brush.bar({ ...box, width: 2 }, ink.fault);
          brush.bar({ ...box, x: box.x + box.width - 2, width: 2 }, ink.fault);
          brush.tag(box, texts, ink.fault);
        }
      }
      for (const { member, check, at_ms } of group.findings) {
        const lane = group.memberLanes.get(member ?? "");
        if (lane !== undefined) brush.finding(check.verdict, at_ms, middleOf(lane));
      }
    },

    look(lane, at, slack) {
      const [span] = held.within(lane, at, at);
      const empty = holdsNothing ? "in the group" : "in the group, with nothing assigned";
      const unseen = areReaders ? "not reading" : "not seen in the group";
      const absent = stays.within(lane, at, at).length ? empty : unseen;
      const state =
        span === undefined
          ? absent
          : holdingWords(ownedCounts[held.row[span]].counts, group.summary)[0];
      const faults = group.faults.filter(
        ({ victims, from, to }) => victims.includes(lane) && from <= at + slack && to >= at - slack,
      );
      const findings = group.findings.filter(
        ({ member, at_ms }) => member === members[lane].name && Math.abs(at_ms - at) <= 2 * slack,
      );
      const lines = [`${group.wholeMemberName(lane)}: ${state}`, memberDetails(members[lane])];
      return {
        lines: [...lines, ...faults.map(faultLine), ...findings.map(findingLine)],
        member: lane,
      };
    },
  };
}
