"""Scenarios count rebalances, and must go on counting once --history forgets the old ones."""

import itertools

from support.control import CONTROL, control_of
from support.topics import poll_cluster
from support.wire import Wire

COUNT = """
local group = require("kafault").group "g"
print(#group:rebalances() < 20, group:rebalance_count())
"""


def test_the_count_includes_forgotten_rebalances(serve, fake):
    generations = itertools.count(1)
    me = {"Leader": "m", "MemberId": "m", "Members": [{"MemberId": "m"}]}
    fake.answers["JoinGroup"] = lambda _: me | {"GenerationId": next(generations)}
    through = serve("-b", fake.address, *CONTROL, "--history", 5)
    control = control_of(through)
    with Wire(through.bootstrap) as wire:
        for generation in range(1, 21):
            wire.call("JoinGroup", 0, GroupId="g", MemberId="m", SessionTimeoutMs=600_000)
            wire.call("SyncGroup", 0, GroupId="g", MemberId="m", GenerationId=generation)
        poll_cluster(
            lambda: len(control.get("/v1/report")["groups"][0]["rebalances"]) < 20,
            "forgetting",
            every_seconds=0.25,
        )
    (said,) = control.post("/v1/scripts", source=COUNT)["log"]
    assert said.split() == ["true", "20"]
