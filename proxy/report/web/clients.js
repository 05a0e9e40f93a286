// What belongs to no one group: producers' transactions, and the cluster's own errors.
import { byId, element, fillGradually, refill } from "./dom.js";
import { run, timeOf } from "./run.js";
import { counted, digits, duration, joined, shown } from "./words.js";

/** @param {string} id @param {string} title @param {string[]} lines */
function showLines(id, title, lines) {
  const list = element("ul.rows");
  const more = fillGradually(id, list, lines, 3, (line) => element("li", line));
  refill(byId(id), [element("h2", title), list, more]).hidden = !lines.length;
}

/** @param {Producer} producer */
const otherEnds = ({ aborted, fenced, refused, open }) =>
  joined(
    Object.entries({ aborted, fenced, refused, "left open": open }).map(
      ([words, count]) => count && `${digits(count)} ${words}`,
    ),
  );

/** @param {Producer} producer */
function producerLine(producer) {
  const { client, transactional_id, committed } = producer;
  const name = client ? `${shown(client)} (${shown(transactional_id)})` : shown(transactional_id);
  return joined([`${name}: ${digits(committed)} committed`, otherEnds(producer)]);
}

/** @param {string | null} client */
const clientName = (client) => (client ? shown(client) : "a client with no id");

function clusterLines() {
  return [
    ...run.outages.map(({ broker, from_ms, to_ms }) => {
      const name = broker === null ? "the bootstrap address" : `broker ${broker}`;
      const length =
        to_ms === null ? ", and was not reached again" : ` for ${duration(to_ms - from_ms)}`;
      return `outage at ${timeOf(from_ms)}: ${name} was unreachable${length}`;
    }),
    ...[...run.errors]
      .sort((a, b) => b.count - a.count)
      .map(
        ({ client, first_ms, api, error, count }) =>
          `from ${timeOf(first_ms)}: ${clientName(client)} got ${error ?? "an unknown error"} for ${api}, ${counted(count, "time")}`,
      ),
    ...run.throttling.map(
      ({ client, first_ms, ms }) =>
        `from ${timeOf(first_ms)}: a quota throttled ${clientName(client)} for ${duration(ms)} in all`,
    ),
  ];
}

export function showClients() {
  const troubledFirst = [...run.producers].sort(
    (a, b) => Number(!otherEnds(a)) - Number(!otherEnds(b)),
  );
  showLines("producers", "Transactions, by producer", troubledFirst.map(producerLine));
  showLines("cluster", "From the cluster itself", clusterLines());
}
