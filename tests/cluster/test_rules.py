"""Each rule key, judged by single calls to real brokers."""

import time

import pytest

from support import codec
from support.routes import coordinator_address, node_address
from support.topics import direct, poll_cluster, unique
from support.wire import Wire, call

ERROR, CODE = "KAFKA_STORAGE_ERROR", 56
GROUP_APIS = [
    *("FindCoordinator", "JoinGroup", "SyncGroup", "Heartbeat", "LeaveGroup", "OffsetCommit"),
    *("OffsetFetch", "OffsetDelete", "TxnOffsetCommit", "DescribeGroups", "ListGroups"),
    *("DeleteGroups", "ConsumerGroupHeartbeat", "ConsumerGroupDescribe", "ShareGroupHeartbeat"),
    *("ShareGroupDescribe", "StreamsGroupHeartbeat", "StreamsGroupDescribe"),
]
FAILING_APIS = [*GROUP_APIS, "Fetch", "Produce", "Metadata"]


def typical_fields(api, topic, group):
    fields = {
        "Produce": topic.produce_fields(b"x"),
        "Fetch": topic.fetch_fields(),
        "Metadata": {"Topics": [{"Name": topic.name}]},
        "OffsetFetch": topic.offset_fetch_fields(group),
        "FindCoordinator": {"Key": group, "CoordinatorKeys": [group]},
    }
    names = {"Groups": [group], "GroupIds": [group], "GroupsNames": [group], "MemberId": "m"}
    commits = api in ("OffsetCommit", "TxnOffsetCommit", "OffsetDelete")
    return fields.get(api) or (
        topic.commit_fields(group, 1) if commits else {"GroupId": group, **names}
    )


def error_codes(value, path=""):
    """Every ErrorCode that is not 0, by its path."""
    if isinstance(value, list):
        return {place: code for each in value for place, code in error_codes(each, path).items()}
    found = {path: value["ErrorCode"]} if isinstance(value, dict) and value.get("ErrorCode") else {}
    for name, each in value.items() if isinstance(value, dict) else ():
        found |= error_codes(each, f"{path}/{name}")
    return found


def expected_places(api, version):
    if api == "Fetch":
        return ["/Responses/Partitions"]
    if api == "Metadata":
        return ["/Topics"]
    if api == "OffsetFetch":
        return ["/Topics/Partitions" if version < 2 else "" if version < 8 else "/Groups"]
    places = {
        "Produce": "/Responses/PartitionResponses",
        "OffsetCommit": "/Topics/Partitions",
        "TxnOffsetCommit": "/Topics/Partitions",
        "DeleteGroups": "/Results",
        "FindCoordinator": "/Coordinators" if version >= 4 else "",
    }
    return ["/Groups" if "Describe" in api else places.get(api, "")]


@pytest.mark.parametrize("side", ["request", "response"])
def test_error_works_at_every_version(proxy, serve, fake, topic, group, side):
    # The one call skipped is the Metadata that finds broker 1.
    rule = f"api={','.join(FAILING_APIS)} on={side} error={ERROR}"
    real, old = proxy("-f", f"{rule} skip=1"), serve("-b", fake.address, "-f", rule)
    offered = {each["ApiKey"]: each for each in call(real.bootstrap, "ApiVersions", 0)["ApiKeys"]}
    with (
        Wire(node_address(real.bootstrap, 1)) as new_wire,
        Wire(old.bootstrap) as old_wire,
    ):
        for api in FAILING_APIS:
            for version, release in codec.releases_by_version(api).items():
                newest = offered.get(codec.api_key(api), {"MaxVersion": -1})["MaxVersion"]
                wire = (
                    new_wire if release == codec.KAFKA_VERSION and version <= newest else old_wire
                )
                response = wire.call(api, version, **typical_fields(api, topic, group))
                assert error_codes(response) == dict.fromkeys(
                    expected_places(api, version), CODE
                ), (api, version)
                if api == "OffsetFetch" and version >= 2:
                    assert response.get("Groups", [response])[0]["Topics"] == []
    assert topic.end_offset(0) == (0 if side == "request" else 11)


def committed(cluster, topic, group, partitions=(0,)):
    address = coordinator_address(direct(cluster.brokers[0]), group)
    response = call(address, "OffsetFetch", 7, **topic.offset_fetch_fields(group, partitions))
    offsets = {
        each["PartitionIndex"]: each["CommittedOffset"]
        for each in response["Topics"][0]["Partitions"]
    }
    return [offsets[partition] for partition in partitions]


def partition_errors(topics, list_name="Partitions", index="PartitionIndex"):
    return {each[index]: each["ErrorCode"] for topic in topics for each in topic[list_name]}


def test_an_error_for_one_partition_keeps_only_that_one_from_the_broker(
    proxy, cluster, topic, group
):
    apis = "Produce,Fetch,OffsetCommit,OffsetFetch,Metadata"
    through = proxy("-f", f"api={apis} topic={topic.name} partition=3 error={ERROR}")
    only_three = {0: 0, 3: CODE}
    with Wire(node_address(through.bootstrap, 1)) as wire:
        listed = wire.call("Metadata", 12, Topics=[{"Name": topic.name}])
        assert partition_errors(listed["Topics"]) == dict.fromkeys(range(6), 0) | only_three
        for version in (9, 13):
            produced = wire.call("Produce", version, **topic.produce_fields(b"x", [0, 3]))
            assert (
                partition_errors(produced["Responses"], "PartitionResponses", "Index") == only_three
            )
        opened = wire.call("Fetch", 17, SessionEpoch=0, **topic.fetch_fields([0, 3]))
        assert partition_errors(opened["Responses"]) == only_three
        # An incremental fetch names no partition, and still fetches its whole session.
        continued = wire.call("Fetch", 17, SessionId=opened["SessionId"], SessionEpoch=1)
        assert partition_errors(continued["Responses"]) == only_three
    with Wire(coordinator_address(through.bootstrap, group)) as wire:
        response = wire.call("OffsetCommit", 10, **topic.commit_fields(group, 1, [0, 3]))
        assert partition_errors(response["Topics"]) == only_three
        response = wire.call("OffsetFetch", 9, **topic.offset_fetch_fields(group, [0, 3]))
        assert partition_errors(response["Groups"][0]["Topics"]) == only_three
    assert [topic.end_offset(0), topic.end_offset(3)] == [2, 0]
    assert committed(cluster, topic, group, [0, 3]) == [1, -1]


def test_a_faked_offset_fetch_records_the_true_offsets_and_spares_other_groups(proxy, topic, group):
    through = proxy(
        "-f", f"api=OffsetFetch,FindCoordinator group={group} error=NOT_COORDINATOR skip=1"
    )
    with Wire(coordinator_address(through.bootstrap, group)) as wire:
        wire.call("OffsetCommit", 8, **topic.commit_fields(group, 41))
        assert wire.call("OffsetFetch", 7, **topic.offset_fetch_fields(group))["ErrorCode"] == 16
        found = wire.call("FindCoordinator", 4, CoordinatorKeys=["other", group])["Coordinators"]
        assert {each["Key"]: (each["ErrorCode"], each["Port"] > 0) for each in found} == {
            "other": (0, True),
            group: (16, False),
        }
    through.stop()
    asked = [each for each in through.events("call") if each["api"] == "OffsetFetch"][-1]
    assert asked["response"]["Topics"][0]["Partitions"][0]["CommittedOffset"] == 41
    assert asked["delivered_response"]["Topics"] == []


@pytest.mark.parametrize("side", ["request", "response"])
def test_unstable_offsets_are_always_the_partitions_error(proxy, topic, group, side):
    through = proxy("-f", f"api=OffsetFetch on={side} error=UNSTABLE_OFFSET_COMMIT")
    with Wire(coordinator_address(through.bootstrap, group)) as wire:
        for version in (7, 9, 10):
            fields = topic.offset_fetch_fields(group, [0, 3])
            response = wire.call("OffsetFetch", version, RequireStable=True, **fields)
            (answer,) = response.get("Groups", [response])
            assert answer["ErrorCode"] == 0
            assert partition_errors(answer["Topics"]) == {0: 88, 3: 88}


def test_a_faked_error_waits_behind_a_parked_fetch(proxy, topic):
    with Wire(node_address(proxy("-f", f"api=Heartbeat error={ERROR}").bootstrap, 1)) as wire:
        wire.send("Fetch", 12, **topic.fetch_fields(wait_ms=300))
        wire.send("Heartbeat", 4)
        wire.send("ApiVersions", 0)
        assert [wire.receive()["ErrorCode"] for _ in range(3)] == [0, CODE, 0]


def test_an_error_for_a_produce_without_acks_closes_the_connection(proxy, topic):
    with Wire(node_address(proxy("-f", f"api=Produce error={ERROR}").bootstrap, 1)) as wire:
        wire.send("Produce", 9, answered=False, **topic.produce_fields(b"x", acks=0))
        assert wire.is_closed()
    assert topic.end_offset(0) == 0


def test_delays_count_from_arrival_and_hold_up_what_follows(proxy):
    through = proxy(
        "-f", "api=ListGroups delay=400ms", "-f", "api=ListGroups delay=100ms jitter=20ms"
    )
    with Wire(through.bootstrap) as wire:
        began = time.monotonic()
        wire.socket.sendall(
            b"".join(
                [wire.frame("ListGroups", 0) for _ in range(40)] + [wire.frame("ApiVersions", 0)]
            )
        )
        assert wire.receive()["ErrorCode"] == 0
        assert time.monotonic() - began >= 0.48
        assert all(wire.receive()["ErrorCode"] == 0 for _ in range(40))
    assert [fault["hits"] for fault in through.stop()["faults"]] == [40, 40]
    done = [each["ago_ms"] for each in through.events("call") if "delivered" in each["ago_ms"]]
    summed_ms = 40 * 480
    assert all(480 <= each["received"] - each["forwarded"] < summed_ms / 2 for each in done[:40])


@pytest.mark.parametrize("wait", ["delay=300ms", "hold duration=300ms"])
def test_a_waiting_request_is_delivered_though_its_client_has_gone(
    proxy, cluster, topic, group, wait
):
    through = proxy("-f", f"api=OffsetCommit {wait}")
    with Wire(coordinator_address(through.bootstrap, group)) as wire:
        wire.send("OffsetCommit", 8, **topic.commit_fields(group, 7))
    poll_cluster(lambda: committed(cluster, topic, group) == [7], "the commit")
    through.stop()
    assert through.events("hangup")


def test_a_script_releases_what_it_holds(proxy, script, cluster, topic, group):
    path = script("""
        local held = kf.rule { api = "OffsetCommit", hold = true, times = 1 }
        local cue = kf.rule { api = "ListGroups" }
        held:await_hit()
        kf.log "holding"
        cue:await_hit()
        held:release()
    """)
    through = proxy("-s", path)
    with Wire(coordinator_address(through.bootstrap, group)) as wire:
        wire.send("OffsetCommit", 8, **topic.commit_fields(group, 7))
        through.await_line("holding")
        assert committed(cluster, topic, group) == [-1]
        call(through.bootstrap, "ListGroups", 0)
        assert partition_errors(wire.receive()["Topics"]) == {0: 0}
    assert committed(cluster, topic, group) == [7]


@pytest.mark.parametrize(("side", "stored"), [("request", 0), ("response", 1)])
@pytest.mark.parametrize("drop", ["close", "stall duration=300ms"])
def test_a_drop_lets_nothing_more_through_and_ends_in_a_reset(proxy, topic, drop, side, stored):
    through = proxy("-f", f"api=Produce on={side} drop={drop} times=1")
    address = node_address(through.bootstrap, 1)
    with Wire(address) as wire:
        began = time.monotonic()
        wire.socket.sendall(
            wire.frame("Produce", 9, **topic.produce_fields(b"x")) + wire.frame("ApiVersions", 0)
        )
        with pytest.raises(ConnectionResetError):
            wire.socket.recv(1)
        assert drop == "close" or time.monotonic() - began >= 0.29
    after = call(address, "Produce", 9, **topic.produce_fields(b"x"))
    assert after["Responses"][0]["PartitionResponses"][0]["BaseOffset"] == stored


def test_an_emptied_fetch_takes_its_own_wait(proxy, topic):
    with Wire(node_address(proxy("-f", "api=Fetch drop=empty times=1").bootstrap, 1)) as wire:
        wire.call("Produce", 9, **topic.produce_fields(b"the value", acks=-1))
        began = time.monotonic()
        (emptied,) = wire.call("Fetch", 17, **topic.fetch_fields(wait_ms=400))["Responses"][0][
            "Partitions"
        ]
        assert time.monotonic() - began >= 0.39
        assert (emptied["Records"], emptied["ErrorCode"]) == (b"", 0)
        (full,) = wire.call("Fetch", 17, **topic.fetch_fields())["Responses"][0]["Partitions"]
        assert b"the value" in full["Records"]


def test_set_changes_requests_and_responses(proxy, cluster, topic, group):
    through = proxy(
        *("-f", "api=OffsetCommit set=CommittedOffset:99"),
        *("-f", "api=Metadata on=response set=Brokers.Rack:null"),
    )
    call(
        coordinator_address(through.bootstrap, group),
        "OffsetCommit",
        8,
        **topic.commit_fields(group, 1, [0, 1]),
    )
    assert committed(cluster, topic, group, [0, 1]) == [99, 99]
    assert [each["Rack"] for each in call(through.bootstrap, "Metadata", 12)["Brokers"]] == [
        None
    ] * 3


def test_the_match_keys_pick_their_calls(proxy, topic, group):
    matches = [
        "broker=2",
        f"group={group}",
        "member=other",
        "member=m-1",
        f"topic={topic.name}",
        "partition=4",
        "topic=absent",
    ]
    through = proxy(*(word for match in matches for word in ("-f", f"api=OffsetCommit {match}")))
    for node, client_id, fields in [
        (1, "wire", topic.commit_fields(group, 1)),
        (2, "wire", topic.commit_fields(unique("g"), 1, [4])),
        (3, "other", {"GroupId": group}),
        (3, "wire", {"GroupId": group, "MemberId": "m-1"}),
    ]:
        with Wire(node_address(through.bootstrap, node), client_id) as wire:
            wire.call("OffsetCommit", 8, **fields)
    assert [fault["hits"] for fault in through.stop()["faults"]] == [1, 3, 1, 1, 2, 1, 0]
