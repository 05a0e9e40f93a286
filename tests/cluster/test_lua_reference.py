"""The examples in docs/lua.md."""

import json
import re

from support.clients import COMMANDS
from support.kafault import ROOT

PAGE = (ROOT / "docs/lua.md").read_text()
EXAMPLE = re.compile(r"```lua\n(.*?)```", re.DOTALL)


def test_every_example_runs_on_a_real_group(upstream, launch, script, busy_topic, group):
    """The first is a whole script, which the tests of scenarios run."""
    examples = EXAMPLE.findall(PAGE)[1:]
    for number, text in enumerate(examples):
        text = text.replace('"orders"', f'"{busy_topic.name}"').replace('"billing"', f'"{group}"')
        script(text, name=f"example-{number}.lua")
    path = script(f"""
        group = kf.group()
        for number = 0, {len(examples) - 1} do
            group:await_stable {{ members = 3 }}
            group:await_fetching()
            member = group:members()[1]
            require("example-" .. number)
        end
    """)
    options = {"bootstrap": "{bootstrap}", "topic": busy_topic.name, "group": group}
    driver = [*COMMANDS["confluent"](), "consume", json.dumps(options)]
    ran = launch(
        "run", *upstream, "-s", path, "--instances", "3", "--stop-after-script", "--", *driver
    )
    assert ran.wait(180) == 0, ran.said
    assert all(fault["hits"] for fault in ran.report()["faults"])
    assert "partitions of orders" in ran.said
