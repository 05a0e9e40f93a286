"""Messages that a script has edited, judged by what real brokers make of them."""

import pytest

from support.consumer_protocol import assignment, join_fields, subscription
from support.routes import coordinator_address, node_address
from support.wire import Wire


@pytest.mark.parametrize("sync_version", [0, 5])
def test_a_real_coordinator_takes_edited_subscriptions_and_assignments(
    proxy, script, group, sync_version
):
    path = script("""
        kf.rule { api = "JoinGroup", on = "response", edit = function(response, call)
            response.Members[1].Metadata.RackId = call.request.Protocols[1].Metadata.Topics[1]
        end }
        kf.rule { api = "SyncGroup", edit = function(request)
            local given = request.Assignments[1]
            given.Assignment = { AssignedPartitions = given.Assignment.AssignedPartitions }
            table.remove(given.Assignment.AssignedPartitions[1].Partitions, 1)
        end }
        kf.rule { api = "SyncGroup", on = "response",
            when = function(response) return #response.Assignment.AssignedPartitions == 1 end,
            edit = function(response, call)
                local topics = response.Assignment.AssignedPartitions
                table.insert(topics, { Topic = call.member.name, Partitions = { 9 } })
            end }
    """)
    with Wire(coordinator_address(proxy("-s", path).bootstrap, group), "c0") as wire:
        fields = join_fields(subscription(1, ["t"]), group=group)
        joined = wire.call(
            "JoinGroup", 3, SessionTimeoutMs=30000, RebalanceTimeoutMs=30000, **fields
        )
        me = {"GroupId": group, "MemberId": joined["MemberId"], "GenerationId": 1}
        given = [{"MemberId": joined["MemberId"], "Assignment": assignment({"t": [0, 1, 2]})}]
        protocol = {"ProtocolType": "consumer", "ProtocolName": "p0"}
        synced = wire.call("SyncGroup", sync_version, Assignments=given, **protocol, **me)
        (described,) = wire.call("DescribeGroups", 0, Groups=[group])["Groups"][0]["Members"]
    no_data = b"\xff" * 4
    assert joined["Members"][0]["Metadata"] == subscription(3, ["t"], rack="t")
    assert described["MemberAssignment"] == assignment({"t": [1, 2]}, user_data=no_data)
    assert synced["Assignment"] == assignment({"t": [1, 2], "c0": [9]}, user_data=no_data)


def test_topic_ids_read_and_write_as_names(proxy, script, topic):
    path = script(f"""
        kf.rule {{ api = "Fetch", edit = function(request)
            kf.log("asked for", request.Topics[1].TopicId)
            request.Topics[1].TopicId = "{topic.name}"
        end }}
    """)
    through = proxy("-s", path)
    with Wire(node_address(through.bootstrap, 1)) as wire:
        wire.call("Metadata", 12, Topics=[{"Name": topic.name}])
        fields = topic.fetch_fields()
        wire.call("Fetch", 17, **fields)
        fields["Topics"][0]["TopicId"] = bytes(15) + b"\7"
        (answer,) = wire.call("Fetch", 17, **fields)["Responses"]
    assert (answer["TopicId"], answer["Partitions"][0]["ErrorCode"]) == (topic.id, 0)
    through.await_line(f"asked for {topic.name}")
    through.await_line("asked for AAAAAAAAAAAAAAAAAAAABw")


def test_edit_reads_and_changes_fields_on_both_sides(proxy, script, topic, group):
    path = script("""
        kf.rule { api = "OffsetCommit", edit = function(request)
            local partitions = request.Topics[1].Partitions
            for _, partition in ipairs(partitions) do
                partition.CommittedOffset = partition.CommittedOffset * 2
            end
            table.remove(partitions, 1)
            table.insert(partitions, { PartitionIndex = 5, CommittedOffset = 55 })
            partitions[#partitions].CommittedMetadata = request.GroupId
        end }
        kf.rule { api = "Metadata", on = "response", edit = function(response)
            local names = {}
            for name in pairs(response.Brokers[1]) do names[#names + 1] = name end
            response.ClusterId = table.concat(names, " ")
            response.Brokers = { response.Brokers[2] }
            response.Brokers[1].Rack = nil
        end }
    """)
    through = proxy("-s", path)
    with Wire(coordinator_address(through.bootstrap, group)) as wire:
        wire.call("OffsetCommit", 8, **topic.commit_fields(group, 4, [0, 1]))
        stored = wire.call("OffsetFetch", 7, **topic.offset_fetch_fields(group, [0, 1, 5]))
        metadata = wire.call("Metadata", 12)
    offsets = {
        e["PartitionIndex"]: (e["CommittedOffset"], e["Metadata"])
        for e in stored["Topics"][0]["Partitions"]
    }
    assert offsets == {0: (-1, ""), 1: (8, ""), 5: (55, group)}
    assert metadata["ClusterId"] == "NodeId Host Port Rack"
    assert [(each["Host"], each["Rack"]) for each in metadata["Brokers"]] == [("127.0.0.1", None)]
