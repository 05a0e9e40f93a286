"""Where brokers and coordinators are, and what a coordinator holds."""

from support.topics import direct, poll_cluster
from support.wire import call

OFFSETS = "__consumer_offsets"


def brokers_of(bootstrap):
    return sorted(call(bootstrap, "Metadata", 12)["Brokers"], key=lambda each: each["NodeId"])


def node_address(bootstrap, node):
    broker = brokers_of(bootstrap)[node - 1]
    return f"{broker['Host']}:{broker['Port']}"


def coordinator_address(bootstrap, group):
    """Waits until it has loaded the group, as it may not have just after a restart."""

    def loaded():
        found = call(bootstrap, "FindCoordinator", 2, Key=group)
        address = f"{found['Host']}:{found['Port']}"
        if found["ErrorCode"] == 0:
            (described,) = call(address, "DescribeGroups", 0, Groups=[group])["Groups"]
            return described["ErrorCode"] == 0 and address
        return None

    return poll_cluster(loaded, "the coordinator")


def move_coordinator(cluster, group):
    """Has another replica lead the group's offsets partition. Returns that broker's id."""
    address = direct(cluster.brokers[0])
    coordinator_address(address, group)
    old = call(address, "FindCoordinator", 2, Key=group)["NodeId"]
    new = old % cluster.size + 1
    replicas = sorted((each.id for each in cluster.brokers), key=lambda each: each != new)
    (offsets,) = call(address, "Metadata", 12, Topics=[{"Name": OFFSETS}])["Topics"]
    led = [each["PartitionIndex"] for each in offsets["Partitions"] if each["LeaderId"] == old]
    moves = [{"PartitionIndex": each, "Replicas": replicas} for each in led]
    call(address, "AlterPartitionReassignments", 0, Topics=[{"Name": OFFSETS, "Partitions": moves}])

    def is_elected():
        call(address, "ElectLeaders", 2, TopicPartitions=[{"Topic": OFFSETS, "Partitions": led}])
        return call(address, "FindCoordinator", 2, Key=group)["NodeId"] == new

    poll_cluster(is_elected, "the coordinator to move")
    return new


def committed_offset(cluster, group, topic, partition=0):
    coordinator = coordinator_address(direct(cluster.brokers[0]), group)
    response = call(coordinator, "OffsetFetch", 7, **topic.offset_fetch_fields(group, [partition]))
    return response["Topics"][0]["Partitions"][0]["CommittedOffset"] if response["Topics"] else -1


def await_commit(cluster, group, topic, after, partition=0):
    poll_cluster(lambda: committed_offset(cluster, group, topic, partition) > after, "a commit")
