"""Whatever is in interface.txt stays. Run this file to print today's list."""

import json
import re
from pathlib import Path

from support.control import OPENAPI
from support.kafault import ROOT, kafault, report_of
from support.lua_interface import lua_interface

RECORDINGS = ROOT / "tests" / "recordings"


def terms(*words, pattern):
    return re.findall(rf"^ +({pattern})", kafault(*words).stdout, re.MULTILINE)


def command_line():
    for command in terms("--help", pattern="[a-z]+"):
        yield f"command {command}"
        for flags in terms(command, "--help", pattern=r"(?:-\w, )?--[\w-]+"):
            yield from (f"flag {command} {each}" for each in flags.split(", "))
    yield from (f"verb {each}" for each in terms("ctl", "--help", pattern="[a-z][a-z-]*"))
    for name in re.findall(r"^\S+", kafault("scenarios").stdout, re.MULTILINE):
        arguments = kafault("scenarios", name).stdout.partition("KEY=VALUE:")[2]
        yield " ".join(["scenario", name])
        yield from (f"argument {name} {each}" for each in re.findall(r"^  (\w+)", arguments, re.M))


def exit_statuses():
    recording = RECORDINGS / "format-1-evict.jsonl"
    cases = {
        "all held": ("check", recording),
        "a check failed": ("check", recording, "--max-rebalances=1"),
        "usage": ("check", "--no-such-flag"),
        "unreadable recording": ("check", RECORDINGS / "none"),
        "no cluster": ("run", "-b", "127.0.0.1:1", "--", "true"),
        "report, whatever the verdict": ("report", recording, "--max-rebalances=1"),
        "ctl, no answer": ("ctl", "-u", "127.0.0.1:1", "health"),
    }
    yield from (f"exit {kafault(*words).returncode}: {case}" for case, words in cases.items())
    start = recording.read_text().partition("\n")[0] + "\n"
    yield f"exit {kafault('check', '-', input=start).returncode}: no client came"


def fields_of(value, path):
    if isinstance(value, list):
        for each in value:
            yield from fields_of(each, path)
    elif isinstance(value, dict) and not path.endswith(("rule", "options")):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from fields_of(each, f"{path}.{key}")


def reports():
    for recording in RECORDINGS.glob("*.jsonl*"):
        report = report_of(recording)
        yield from fields_of(report, "json report")
        yield from (f"check {each['name']}" for each in report["checks"])
    compared = kafault("report", "--compare", "--format=json", *RECORDINGS.glob("*.jsonl"))
    yield from fields_of(json.loads(compared.stdout), "json comparison")


def documented_report():
    """It has the fields that no recording here fills."""
    page = (ROOT / "docs/report.md").read_text()
    return fields_of(json.loads(re.search(r"```json\n(.*?)```", page, re.S)[1]), "json report")


def names_in(node, path):
    """The fields, parameters and references of a part of the OpenAPI file, which tests hold."""
    if isinstance(node, list):
        for each in node:
            yield from names_in(each, path)
    elif isinstance(node, dict):
        if "$ref" in node and not node["$ref"].endswith("/Error"):
            yield f"{path} is {node['$ref'].rpartition('/')[2]}"
        if "in" in node:
            yield f"{path} ?{node['name']}"
        for name, each in node.get("properties", {}).items():
            yield f"{path} .{name}"
            yield from names_in(each, f"{path} .{name}")
        for key, each in node.items():
            yield from names_in(each, path) if key != "properties" else ()


def http():
    for path, item in OPENAPI["paths"].items():
        for method in item.keys() & {"get", "post", "put", "patch", "delete"}:
            yield f"route {method.upper()} {path}"
            yield from names_in(item[method], f"route {method.upper()} {path}")
    for parts in OPENAPI["components"].values():
        for name, part in parts.items():
            yield from names_in(part, f"http {name}")


def scripting():
    for kind, names in lua_interface().items():
        yield from (f"lua {kind} {each.partition('(')[0]}" for each in names)
    keys = re.findall(r'\{"(\w+)",\s+AT\(', (ROOT / "proxy/fault/rule_parse.c").read_text())
    yield from (f"rule {each}" for each in keys)


def interface():
    parts = (command_line, exit_statuses, reports, documented_report, http, scripting)
    return {line for part in parts for line in part()}


def test_the_program_has_what_is_listed_and_nothing_public_is_unlisted():
    listed = set(Path(__file__).with_name("interface.txt").read_text().splitlines())
    today = interface()
    assert not listed - today, "a promise is broken"
    assert not today - listed, "add these to interface.txt"


if __name__ == "__main__":
    print(*sorted(interface()), sep="\n")
