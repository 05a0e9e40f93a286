"""docs/lua.md and the editors' annotations, held to the interface that a script really gets."""

import json
import re

import pytest

from support.clients import COMMANDS
from support.kafault import ROOT
from support.lua_interface import lua_interface

PAGE = (ROOT / "docs/lua.md").read_text()
ANNOTATIONS = (ROOT / "packaging/annotations/kafault.lua").read_text()
EXAMPLE = re.compile(r"```lua\n(.*?)```", re.DOTALL)


@pytest.fixture
def interface():
    return lua_interface()


def annotated_fields(name):
    block = re.search(rf"---@class kafault\.{name}\b.*\n((?:---@field.*\n)*)", ANNOTATIONS)[1]
    return set(re.findall(r"---@field (\w+)", block))


def test_the_page_has_every_function_with_an_example_and_every_field(interface):
    sections = re.findall(r"^### `(.*)`\n((?:(?!#).*\n)*)", PAGE, re.MULTILINE)
    assert {heading.replace("?", "") for heading, _ in sections} == interface["function"]
    for heading, text in sections:
        name = re.search(r"[.:]\w+", heading)[0]
        assert name in EXAMPLE.search(text)[1], heading
        assert ("**Waits**" in text) == bool(re.search("await|sleep|restart", name)), heading
    calls = {f"call.{name}" for name in annotated_fields("Call")}
    assert (
        set(re.findall(r"`((?:group|member|fault|call)\.\w+)`", PAGE)) == interface["field"] | calls
    )


def test_the_annotations_have_every_function_field_and_rule_key(interface):
    assert (
        set(re.findall(r"^function (.*) end$", ANNOTATIONS, re.MULTILINE)) == interface["function"]
    )
    classes = ("group", "member", "fault", "task", "subscription")
    fields = {f"{each}.{name}" for each in classes for name in annotated_fields(each.title())}
    assert fields == interface["field"]
    keys = re.findall(r'\{"(\w+)", AT\(', (ROOT / "proxy/fault/rule.c").read_text())
    assert annotated_fields("Rule") == set(keys)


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
