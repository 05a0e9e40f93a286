"""A proxy forgets what is long over, and nothing that is still in use."""

import itertools
import json

from support.clients import await_reading
from support.kafault import report_of
from support.routes import coordinator_address
from support.topics import poll_cluster, unique
from support.wire import Wire

HISTORY = 5


def visit(address, group, name):
    """A member joins a KIP-848 group, and leaves."""
    with Wire(address, name) as wire:
        who = {"GroupId": group, "MemberId": unique(name)}
        joining = {
            "RebalanceTimeoutMs": 9000,
            "SubscribedTopicNames": ["none"],
            "TopicPartitions": [],
        }
        assert not wire.call("ConsumerGroupHeartbeat", 1, **who, **joining)["ErrorCode"]
        assert not wire.call("ConsumerGroupHeartbeat", 1, **who, MemberEpoch=-1)["ErrorCode"]


def live_report(through):
    through.popen.terminate()
    assert through.wait() == 0, through.said
    return json.loads(through.live_report.read_text())


def test_old_faults_go_but_their_verdict_and_their_counts_stay(controlled):
    through, control = controlled("--history", HISTORY)
    control.post("/v1/rules", api="DescribeAcls", delay="1s")
    control.delete("/v1/rules/1")
    with Wire(through.bootstrap) as waiting, Wire(through.bootstrap) as wire:
        # This one is over at once, while the call that it delays still points to it.
        control.post("/v1/rules", api="ListGroups", delay="6s", duration="1ms")
        waiting.send("ListGroups", 4)
        for _ in range(30):
            rule = control.post("/v1/rules", api="Metadata", delay="1ms")
            wire.call("Metadata", 12, Topics=[])
            control.delete(f"/v1/rules/{rule['id']}")
            script = control.post("/v1/scripts", source="print(1)")
            control.get(f"/v1/scripts/{script['id']}/await")
            control.delete(f"/v1/scripts/{script['id']}")
        poll_cluster(lambda: len(control.get("/v1/scripts")["scripts"]) == HISTORY, "forgetting")
        assert control.refusal("GET", "/v1/rules/3") == (404, "id")
        assert waiting.receive()["ErrorCode"] == 0
    assert control.post("/v1/rules", api="Metadata", optional=True)["id"] == 33
    assert 'kafault_fault_hits_total{action="delay"} 31' in control.ask("GET", "/metrics").text

    live, recorded = live_report(through), report_of(through.recording)
    assert [each["id"] for each in live["faults"]] == [1, 28, 29, 30, 31, 32, 33]
    assert len(recorded["faults"]) == 33
    assert live["verdict"] == recorded["verdict"] == "untested"


def test_old_members_go_with_their_rebalances_while_the_rest_read_on(controlled, fleet, group):
    through, control = controlled("--history", HISTORY)
    consumers = fleet(through.bootstrap, "confluent", assignor="server")
    staying = consumers.start("staying")
    await_reading([staying], 6)
    address, numbers = coordinator_address(through.bootstrap, group), itertools.count()

    def is_first_forgotten():
        visit(address, group, f"passing-{next(numbers)}")
        control.get(f"/v1/groups/{group}/await", members=1)
        (live,) = control.get("/v1/report")["groups"]
        return "passing-0" not in [each["name"] for each in live["members"]]

    poll_cluster(is_first_forgotten, "forgetting")
    killed = control.post(f"/v1/groups/{group}/kill", member="staying", mode="evict", duration="1s")
    control.get(f"/v1/groups/{group}/await", members=1, cursor=killed["cursor"])
    (live,), (recorded,) = live_report(through)["groups"], report_of(through.recording)["groups"]
    assert HISTORY <= len(live["rebalances"]) < len(recorded["rebalances"])
    assert live["rebalances"] == recorded["rebalances"][-len(live["rebalances"]) :]
    assert "forgotten-history" in [each["kind"] for each in live["unseen"]]


def test_empty_groups_go_unless_a_scope_is_open_on_them(controlled):
    through, control = controlled("--history", HISTORY)
    groups = [unique("passing") for _ in range(120)]
    early = control.post("/v1/scopes", groups=[groups[101]])
    for each in groups:
        visit(coordinator_address(through.bootstrap, each), each, "visitor")

    def ids():
        return [each["id"] for each in control.get("/v1/groups")["groups"]]

    # The first stays, since a script may mean it without naming it.
    poll_cluster(lambda: ids() == [groups[0], groups[101], *groups[-HISTORY:]], "forgetting")
    late = control.post("/v1/scopes", groups=[groups[102]])
    visit(coordinator_address(through.bootstrap, groups[102]), groups[102], "visitor")
    for scope, expected in ((early, groups[101]), (late, groups[102])):
        report = control.delete(f"/v1/scopes/{scope['id']}")
        assert [each["id"] for each in report["groups"]] == [expected]
    live_report(through)
