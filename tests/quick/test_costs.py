"""What rebalances cost, and what a report could not see, on staged events."""

import json

import pytest

from support.kafault import kafault
from support.reports import only_group
from support.synthetic import PROTOCOLS, Recording

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def test_the_same_loss_under_three_protocols_side_by_side(tmp_path):
    files = []
    for protocol in PROTOCOLS:
        recording = Recording(tmp_path / f"{protocol}.jsonl")
        group = recording.group(protocol)
        c0, *_ = group.join("c0", "c1", "c2")
        recording.wait(10_000)
        c0.kill("evict")
        group.rebalance()
        recording.wait(10_000)
        files.append(recording.save())
    runs = json.loads(kafault("report", "--compare", *files, "--format", "json").stdout)["runs"]
    costs = [each["groups"][0]["after_faults"] for each in runs]
    assert [(each["paused"], each["moved"], each["fewest_moves"]) for each in costs] == [
        (6, 3, 2),
        (2, 2, 2),
        (2, 2, 2),
    ]
    rows = [line.split() for line in kafault("report", "--compare", *files).stdout.splitlines()]
    assert ["Run", "eager.jsonl", "cooperative.jsonl", "consumer.jsonl"] in rows
    assert ["protocol", "classic-eager", "classic-cooperative", "consumer"] in rows
    assert ["partitions", "paused", "6", "2", "2"] in rows


@every_protocol
@pytest.mark.parametrize(("committed", "reread"), [(30, 70), (100, 0)])
def test_what_was_fetched_and_not_committed_is_read_again(recording, protocol, committed, reread):
    group = recording.group(protocol, partitions=2)
    _, c1 = group.join("c0", "c1")
    c1.fetch([1], 100)
    c1.commit(1, committed)
    recording.wait(10_000)
    c1.kill("evict")
    group.rebalance()
    assert only_group(recording.report())["rebalances"][-1]["reread"] == reread


@every_protocol
def test_a_member_with_no_partition_is_idle(recording, protocol):
    group = recording.group(protocol, partitions=1)
    group.join("c0")
    recording.wait(10_000)
    group.join("c1", pause_ms=0)
    recording.wait(10_000)
    told = only_group(recording.report())
    assert told["idle"] == [{"member": "c1", "ms": 10_000}]
    assert (told["rebalances"][-1]["moved"], told["rebalances"][-1]["fewest_moves"]) == ([], 0)


@pytest.mark.parametrize(("rack", "local_share"), [("az-1", 1), ("az-2", 0)])
def test_rack_locality_compares_the_fetchers_rack_with_its_brokers(recording, rack, local_share):
    recording.event("broker", id=1, host="kafka", port=9092, rack="az-1")
    (c0,) = recording.group().join("c0")
    recording.event("fetcher", connection=c0.connection, broker=1, rack=rack)
    recording.event("progress", connections=[c0.activity() | {"fetched_bytes": 100}])
    locality = only_group(recording.report())["rack_locality"]
    assert locality == {"partitions": local_share, "bytes": local_share}


@pytest.mark.parametrize(
    ("protocol", "first", "blind_spot"),
    [
        ("eager", "inside", "bypassing-members"),
        ("eager", "outside", "bypassing-leader"),
        ("consumer", "inside", "unseen-owners"),
    ],
)
def test_members_that_bypass_the_proxy_are_owned_up_to(recording, protocol, first, blind_spot):
    group = recording.group(protocol)
    for name in sorted(["inside", "outside"], key=lambda each: each != first):
        group.rebalance(group.add(name, bypasses=name == "outside"))
        recording.wait(20_000)
    report = recording.report()
    assert [each["kind"] for each in only_group(report)["unseen"]] == [blind_spot]
    assert not any(each["findings"] for each in report["checks"])
