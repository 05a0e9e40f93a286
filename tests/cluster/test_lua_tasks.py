"""A script's subscriptions to the events of a real group."""

import pytest

from support.clients import await_sharing
from support.lua_interface import LISTENER
from support.reports import only_group


@pytest.mark.parametrize("assignor", ["cooperative", "server"])
def test_subscriptions_tell_what_the_consumers_did(proxy, script, consumers, assignor):
    through = proxy("-s", script(LISTENER))
    (first,) = consumers(through, "confluent", names=["c0"], assignor=assignor)
    await_sharing([first], 6)
    (second,) = consumers(through, "confluent", names=["c1"], assignor=assignor)
    await_sharing([first, second], 6)
    through.await_line("member_joined c1")
    second.client.stop()
    await_sharing([first], 6)
    through.await_line("stable left")
    group = only_group(through.stop())
    said = [line.split() for line in through.logged()]
    ids = {each["name"]: each["member_ids"][-1] for each in group["members"]}
    assert [line for line in said if line[0].startswith("member")] == [
        ["member_joined", "c0", ids["c0"]],
        ["member_joined", "c1", ids["c1"]],
        ["member_removed", "c1", ids["c1"]],
    ]
    assert [line[0] for line in said if not line[0].startswith("member")] == [
        *("rebalance_start", "rebalance_end", "stable")
    ] * len(group["rebalances"])
    ended = [line[1] for line in said if line[0] == "rebalance_end"]
    assert ended == [each["cause"]["kind"] for each in group["rebalances"]]
