"""docs/lua.md and the editors' annotations, held to the interface that a script really gets."""

import re

import pytest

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
    keys = re.findall(r'\{"(\w+)", AT\(', (ROOT / "proxy/fault/rule_parse.c").read_text())
    assert annotated_fields("Rule") == set(keys)
