"""Where a bootstrap address says that brokers are."""

from support.topics import poll_cluster
from support.wire import call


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
