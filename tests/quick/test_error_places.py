"""Errors go where a broker puts them, and no rule hides a share group's records."""

import pytest

from support.wire import Wire

TOPIC_ID = b"t" * 16
ACCEPT_FIRST = [{"FirstOffset": 0, "LastOffset": 0, "AcknowledgeTypes": [1]}]


@pytest.fixture
def under(serve, fake):
    """A connection to a proxy with the rule."""
    wires = []

    def connect(rule):
        through = serve("-b", fake.address, "-f", rule)
        wires.append(Wire(through.bootstrap))
        wires[-1].through = through
        return wires[-1]

    yield connect
    for each in wires:
        each.close()


def codes(response):
    partitions = [each for topic in response["Responses"] for each in topic["Partitions"]]
    return response["ErrorCode"], {each["PartitionIndex"]: each["ErrorCode"] for each in partitions}


def asked(fake, api):
    return [each.fields for each in fake.requests if each.api == api]


def test_a_fetch_error_goes_to_every_partition_of_a_session_that_goes_on(under, fake):
    fake.answers["Fetch"] = lambda _: {"SessionId": 7}
    wire = under("api=Fetch error=OFFSET_OUT_OF_RANGE")
    topics = [{"TopicId": TOPIC_ID, "Partitions": [{"Partition": 0}, {"Partition": 1}]}]
    for fields in ({"SessionEpoch": 0, "Topics": topics}, {"SessionId": 7, "SessionEpoch": 1}):
        response = wire.call("Fetch", 17, MaxWaitMs=500, **fields)
        assert (codes(response), response["SessionId"]) == ((0, {0: 1, 1: 1}), 7)
    seen = [(each["SessionEpoch"], each["MaxWaitMs"]) for each in asked(fake, "Fetch")]
    assert seen == [(0, 0), (1, 0)]


@pytest.mark.parametrize(
    ("session", "epoch", "partitions"), [(7, 1, [0, 1]), (7, 0, []), (8, 1, [])]
)
def test_a_fetch_session_goes_on_over_a_new_connection(under, fake, session, epoch, partitions):
    fake.answers["Fetch"] = lambda _: {"SessionId": 7}
    first = under("api=Fetch error=OFFSET_OUT_OF_RANGE skip=1")
    topics = [{"TopicId": TOPIC_ID, "Partitions": [{"Partition": 0}, {"Partition": 1}]}]
    first.call("Fetch", 17, SessionEpoch=0, Topics=topics)
    first.close()
    with Wire(first.through.bootstrap) as second:
        second.call("ApiVersions", 0)
        response = second.call("Fetch", 17, SessionId=session, SessionEpoch=epoch)
    assert codes(response) == (0, dict.fromkeys(partitions, 1))
    first.through.stop()
    read = [(each["connection"], len(each["positions"])) for each in first.through.events("fetch")]
    assert read == [(1, 2), (2, 2)][: 2 if partitions else 1]


@pytest.mark.parametrize(
    ("api", "version", "error", "code"),
    [
        ("Fetch", 17, "FETCH_SESSION_ID_NOT_FOUND", 70),
        ("ShareFetch", 1, "SHARE_SESSION_NOT_FOUND", 122),
        ("ShareAcknowledge", 1, "INVALID_SHARE_SESSION_EPOCH", 123),
    ],
)
def test_a_session_error_goes_to_the_top_alone(under, fake, api, version, error, code):
    topics = [{"TopicId": TOPIC_ID, "Partitions": [{}]}]
    session = {"SessionId": 7, "SessionEpoch": 1} if api == "Fetch" else {}
    response = under(f"api={api} error={error}").call(api, version, Topics=topics, **session)
    assert (codes(response), asked(fake, api)) == ((code, {}), [])


@pytest.mark.parametrize(
    ("error", "top", "topic", "partitions"),
    [
        ("LEADER_NOT_AVAILABLE", 0, 0, [(5, -1, [1])]),
        ("UNKNOWN_TOPIC_OR_PARTITION", 0, 3, []),
        ("REBOOTSTRAP_REQUIRED", 129, None, None),
    ],
)
def test_a_metadata_error_has_one_place(under, fake, error, top, topic, partitions):
    brokers = fake.answers["Metadata"](None)
    orders = {"Name": "orders", "Partitions": [{"LeaderId": 1, "ReplicaNodes": [1]}]}
    fake.answers["Metadata"] = lambda _: brokers | {"Topics": [orders]}
    response = under(f"api=Metadata error={error}").call("Metadata", 13, Topics=None)
    assert response["ErrorCode"] == top
    assert [
        (
            each["ErrorCode"],
            [(e["ErrorCode"], e["LeaderId"], e["ReplicaNodes"]) for e in each["Partitions"]],
        )
        for each in response["Topics"]
    ] == ([] if top else [(topic, partitions)])


@pytest.mark.parametrize(("error", "echo"), [("NOT_COORDINATOR", ""), ("UNKNOWN_MEMBER_ID", "m")])
def test_a_failed_join_names_the_member_only_if_a_coordinator_would(under, error, echo):
    wire = under(f"api=JoinGroup error={error}")
    assert wire.call("JoinGroup", 9, GroupId="g", MemberId="m")["MemberId"] == echo


def test_only_a_request_for_stable_offsets_is_told_that_they_are_unstable(under):
    wire = under("api=OffsetFetch error=UNSTABLE_OFFSET_COMMIT")
    fields = {"GroupId": "g", "Topics": [{"Name": "orders", "PartitionIndexes": [0]}]}
    assert wire.call("OffsetFetch", 7, **fields)["Topics"] == []
    wire.through.await_line("fault 1 passes over an OffsetFetch without RequireStable")
    (topic,) = wire.call("OffsetFetch", 7, RequireStable=True, **fields)["Topics"]
    assert topic["Partitions"][0]["ErrorCode"] == 88


def share(wire, epoch, *partitions, api="ShareFetch"):
    topics = [{"TopicId": TOPIC_ID, "Partitions": list(partitions)}] if partitions else []
    return wire.call(api, 1, GroupId="g", MemberId="m", ShareSessionEpoch=epoch, Topics=topics)


def share_answer(**partition):
    return lambda _: {"Responses": [{"TopicId": TOPIC_ID, "Partitions": [partition]}]}


@pytest.mark.parametrize(("action", "code"), [("drop=empty", 0), ("error=KAFKA_STORAGE_ERROR", 56)])
def test_a_partition_is_out_of_the_share_session_while_a_rule_hits_it(under, fake, action, code):
    wire = under(f"api=ShareFetch partition=1 {action} times=2")
    share(wire, 0, {"PartitionIndex": 0}, {"PartitionIndex": 1})
    fake.answers["ShareFetch"] = share_answer(PartitionIndex=1, AcknowledgeErrorCode=121)
    response = share(wire, 1, {"PartitionIndex": 1, "AcknowledgementBatches": ACCEPT_FIRST})
    (answer,) = response["Responses"][0]["Partitions"]
    assert (answer["ErrorCode"], answer["AcknowledgeErrorCode"]) == (code, 121)
    share(wire, 2)
    share(wire, 3)
    seen = [
        (
            {
                each["PartitionIndex"]: len(each["AcknowledgementBatches"])
                for topic in request["Topics"]
                for each in topic["Partitions"]
            },
            [each["Partitions"] for each in request["ForgottenTopicsData"]],
        )
        for request in asked(fake, "ShareFetch")
    ]
    assert seen == [({0: 0}, []), ({0: 0, 1: 1}, [[1]]), ({0: 0, 1: 0}, []), ({}, [])]


def test_a_failed_acknowledgement_still_counts_in_its_session(under, fake):
    wire = under("api=ShareAcknowledge error=NOT_LEADER_OR_FOLLOWER")
    response = share(wire, 4, {"AcknowledgementBatches": ACCEPT_FIRST}, api="ShareAcknowledge")
    assert codes(response) == (0, {0: 6})
    assert response["Responses"][0]["Partitions"][0]["CurrentLeader"]["LeaderId"] == -1
    (request,) = asked(fake, "ShareAcknowledge")
    assert (request["ShareSessionEpoch"], request["Topics"]) == (4, [])


@pytest.mark.parametrize(
    ("action", "deliveries"),
    [
        ("drop=empty", 1),
        ("error=KAFKA_STORAGE_ERROR", 1),
        ("error=SHARE_SESSION_NOT_FOUND", 1),
        ("drop=close", 2),
        ("drop=stall", 2),
    ],
)
def test_a_rule_on_responses_passes_over_a_share_groups_records(under, fake, action, deliveries):
    acquired = [{"FirstOffset": 0, "LastOffset": 0, "DeliveryCount": deliveries}]
    fake.answers["ShareFetch"] = share_answer(Records=b"batch", AcquiredRecords=acquired)
    wire = under(f"api=ShareFetch on=response {action}")
    (answer,) = share(wire, 0, {})["Responses"][0]["Partitions"]
    assert (answer["Records"], answer["AcquiredRecords"]) == (b"batch", acquired)
    wire.through.await_line("fault 1 passes over a ShareFetch response")


def test_a_first_delivery_can_be_lost_with_its_connection(under, fake):
    fake.answers["ShareFetch"] = share_answer(AcquiredRecords=[{"DeliveryCount": 1}])
    wire = under("api=ShareFetch on=response drop=close")
    wire.send("ShareFetch", 1, GroupId="g", MemberId="m")
    assert wire.is_closed()
