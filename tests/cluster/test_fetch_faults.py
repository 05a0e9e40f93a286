"""Faults on fetches, judged by what Java consumers were given."""

import pytest

from support.topics import Topic, configure_group
from support.waiting import until

DELIVERY_LIMIT = {
    "share.record.lock.duration.ms": 1000,
    "share.delivery.count.limit": 2,
    "share.auto.offset.reset": "earliest",
}
# Each outlasts two locks. The first meets the request that opens the session.
STARVE = """
    for _, rule in ipairs {
        { partition = 0, drop = "empty" },
        { drop = "empty" },
        { error = "NOT_LEADER_OR_FOLLOWER" },
        { partition = 3, error = "KAFKA_STORAGE_ERROR" },
    } do
        rule.api, rule.duration = "ShareFetch", "2500ms"
        kf.rule(rule):await_end()
        kf.sleep "500ms"
    end
    kf.rule { api = "ShareFetch", on = "response", drop = "empty", optional = true }
"""


def test_faults_on_a_share_fetch_use_up_no_delivery_attempts(
    proxy, script, client, cluster, busy_topic, group
):
    configure_group(cluster, group, DELIVERY_LIMIT)
    through = proxy("-s", script(STARVE))
    s0 = client("java", "share", bootstrap=through.bootstrap, topic=busy_topic.name, group=group)
    through.await_line("fault 5 passes over a ShareFetch response with records")
    ends = [busy_topic.end_offset(each) for each in range(6)]
    wanted = {(each, offset) for each, end in enumerate(ends) for offset in range(end)}
    until(lambda: wanted <= {each[:2] for each in s0.records()}, "every record")
    faults = through.stop()["faults"]
    records = s0.of_kind("record")
    # A lock this short may expire on a record that the consumer has, but no attempt goes unseen.
    first = {(each["partition"], each["offset"]) for each in records if each["deliveries"] == 1}
    assert wanted <= first

    def flowing_under(fault):
        since_ms, until_ms = fault["first_hit_ms"] + 1000, fault["end_ms"]
        return {each["partition"] for each in records if since_ms < each["at_ms"] < until_ms}

    # Broker 1 leads both 0 and 3.
    assert 0 not in flowing_under(faults[0])
    assert [flowing_under(each) for each in faults[1:4]] == [set(), set(), {0, 1, 2, 4, 5}]


@pytest.mark.parametrize("side", ["request", pytest.param("response", marks=pytest.mark.matrix)])
def test_a_fetch_error_reaches_a_java_consumer(proxy, client, cluster, group, side):
    topic = Topic.create(cluster, partitions=1)
    topic.fill(5)
    through = proxy("-f", f"api=Fetch on={side} error=OFFSET_OUT_OF_RANGE skip=3 times=1")
    c0 = client("java", "consume", bootstrap=through.bootstrap, topic=topic.name, group=group)
    until(lambda: len(c0.of_kind("record")) == 10, "the reset to the first offset")
    assert [each["offset"] for each in c0.of_kind("record")] == [*range(5)] * 2
    through.stop()
    assert "FETCH_SESSION" not in through.recording.read_text()
