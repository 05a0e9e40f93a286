// One member: its whole name, its ids, its subscription, and how near it came to its timeouts.
import { byId, element, gauge, refill } from "./dom.js";
import { swatch } from "./theme.js";
import { duration, joined, shown } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Group } from "./group.js" */

const MOST_IDS = 3;

/** @param {number | null} limit_ms @param {number | null} gap_ms @param {string} between */
function margin(limit_ms, gap_ms, between) {
  const share = limit_ms && gap_ms !== null ? gap_ms / limit_ms : null;
  const words = joined(
    [
      limit_ms === null ? "not seen" : duration(limit_ms),
      gap_ms !== null && `at most ${duration(gap_ms)} between ${between}`,
    ],
    "; ",
  );
  return (
    (limit_ms !== null || gap_ms !== null) &&
    element(
      "span",
      words,
      share !== null && ` (${Math.round(100 * share)}%)`,
      share !== null && gauge(0, Math.min(share, 1)),
    )
  );
}

/** @param {Member} member @returns {[string, Child][]} */
function factsOf(member) {
  const { client_id, instance_id, member_ids, subscription, margins, pid, refused } = member;
  const earlier = member_ids.length - MOST_IDS;
  return [
    ["Client id", client_id && shown(client_id)],
    ["Instance id", instance_id && shown(instance_id)],
    [
      "Member ids",
      joined([earlier > 0 && `${earlier} earlier`, ...member_ids.slice(-MOST_IDS).map(shown)]),
    ],
    ["Software", member.software && shown(member.software)],
    ["Process", member.bypasses ? "bypasses the proxy" : pid !== null && String(pid)],
    ["Rack", member.rack && shown(member.rack)],
    ["Application server", member.application_server && shown(member.application_server)],
    ["Refused with", refused],
    ["Subscription", subscription?.map(shown).join(", ")],
    [
      "Session timeout",
      margins && margin(margins.session_timeout_ms, margins.longest_heartbeat_gap_ms, "heartbeats"),
    ],
    [
      "Poll interval",
      margins && margin(margins.poll_interval_ms, margins.longest_poll_gap_ms, "polls"),
    ],
  ];
}

/** @param {Group} group @param {number} lane or -1 for none */
export function showMember(group, lane) {
  const member = group.members[lane];
  byId("member").hidden = !member;
  if (!member) return;
  const facts = factsOf(member).flatMap(([name, value]) =>
    value ? [element("dt", name), element("dd", value)] : [],
  );
  refill(byId("member"), [
    element("h3", swatch(lane), shown(member.name)),
    element("dl", ...facts),
  ]);
}
