"""The report as people read it, in text and in Markdown."""

import re
import uuid

import pytest

from support.control import ctl
from support.kafault import ROOT, events_of, kafault

SAMPLE = ROOT / "tests/recordings/format-1-evict.jsonl"
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.*?)(?<!`)\1(?!`)")


def text_of(recording, *options):
    return kafault("report", recording.save(), *options).stdout


def fence(group, member):
    member.heartbeat("ILLEGAL_GENERATION")
    member.generation, member.owned = 0, []
    group.rebalance(member, pause_ms=10)


def test_groups_lead_with_a_line_each_the_worst_first_and_the_idle_last(recording):
    names = ("idle", "calm", "fenced", "failing")
    idle, calm, fenced, failing = (recording.group("eager", each, partitions=2) for each in names)
    idle.join("i0", shares=[[]])
    idle.members[0].topics.clear()
    calm.join("c0")
    f0, _ = fenced.join("f0", "f1")
    (s0,) = failing.join("s0")
    s0.commit(0, 10)
    recording.wait(3000)
    fence(fenced, f0)
    failing.rebalance(s0, fetch=False)
    s0.fetch([0, 1], offset=50)
    recording.wait(1000)
    text = text_of(recording, "--strict")
    lines = dict(re.findall(r"^  (\w+)  +(.*)", text.split("\n\n")[1], re.MULTILINE))
    assert list(lines) == re.findall(r"^Group (\w+)", text, re.MULTILINE) == list(names[::-1])
    assert lines["failing"].startswith("from 3.3s: fails no-skips; 2 rebalances")
    assert lines["fenced"].startswith("from 3.2s: 1 fencing; ")
    assert lines["idle"].startswith("idle")
    assert text.split("\n\n")[1] in kafault("check", recording.path, "--strict").stdout


def test_a_group_that_let_no_one_in_has_a_line_and_can_be_chosen():
    path = ROOT / "tests/recordings/incidents/refused-credentials.jsonl.gz"
    assert (
        "worst first\n  secg-denied  from 33.4s: not-authorized; fails gets-in\n"
        in kafault("check", path).stdout
    )
    alone = kafault("check", path, "--group", "secg-denied")
    assert (alone.returncode, "badpw" in alone.stdout) == (1, False)


def test_repeats_are_told_once_with_a_count():
    text = kafault("report", ROOT / "tests/recordings/incidents/session-loop.jsonl.gz").stdout
    assert text.count("c0 was lost: its session expired") == text.count("had not fetched") == 1
    assert "4 times in all: again at 70.8s, 111.0s, 2m31s" in text
    assert "12 like this in all, until 2m16s, also for partitions 1, 2" in text


def test_no_fencing_is_hidden_by_costlier_rebalances(recording):
    group = recording.group(partitions=24)
    members = group.join(*(f"c{each}" for each in range(10)))
    for number, member in enumerate(members):
        recording.wait(1000)
        fence(group, member)
        recording.wait(1000)
        group.join(f"new{number}", pause_ms=900)
    text = " ".join(text_of(recording).split())
    told = re.findall(r"(c\d) was fenced", text)
    listed = re.findall(r"\((c\d)\)", re.search("2 more rebalances with fencings, (.*?);", text)[1])
    assert sorted(told + listed) == [each.name for each in members]
    assert "11 more rebalances in which no member was lost" in text
    assert " 0 more" not in text


POD = "payments-settlement-reconciliation-service-eu-west-1-pod-"
THREAD = "inventory-app-{}-StreamThread-1-consumer"
SAME_START = [str(uuid.UUID(int=each)) for each in (1, 2)]


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        ([POD + "3", POD + "2"], ["...west-1-pod-3", "...west-1-pod-2"]),
        (
            [THREAD.format(uuid.UUID(each * 32)) for each in "ab"],
            ["...aaaaaaaa...", "...bbbbbbbb..."],
        ),
        (
            [THREAD.format(each) for each in SAME_START],
            ["...000000000001...", "...000000000002..."],
        ),
    ],
    ids=["pods", "streams", "same-start"],
)
def test_long_names_lose_what_they_share_and_stay_apart(recording, names, shown):
    topic = "com.example.payments.settlement.reconciliation.ledger-entries.avro.v12"
    group = recording.group(topic=topic, partitions=12)
    leaver, _ = group.join(*names)
    recording.wait(1000)
    leaver.leave()
    group.rebalance()
    text = " ".join(text_of(recording).split())
    assert f": {shown[0]} left" in text
    assert f"{shown[0]} -> {shown[1]}" in text
    assert "moved ...ledger-entries.avro.v12/5 " in text
    assert f"...ledger-entries.avro.v12 is short for {topic}" in text
    assert min(names) in text


def test_no_word_is_cut_in_two(recording):
    name = "g" * 95
    group = recording.group(name=name)
    group.join("c0", reason="rebalancing " * 40)
    words = text_of(recording).replace('"', " ").split()
    assert name in words
    assert {each for each in words if each.startswith("reb")} == {"rebalancing", "rebalancing..."}


def test_a_replays_own_holds_are_not_among_its_faults(fake, recording, tmp_path):
    script = tmp_path / "again.lua"
    script.write_text(kafault("replay", SAMPLE, "--emit").stdout)
    kafault("run", "-s", script, "-b", fake.address, "-r", tmp_path / "replay.jsonl", "--", "true")
    rules = [each["rule"] for each in events_of(tmp_path / "replay.jsonl", "fault")]
    own = next(each for each in rules if each.get("hold"))
    (c0,) = recording.group().join("c0")
    for rule in (own, *[own | {"api": "Heartbeat"}] * 2):
        c0.heartbeat(fault=recording.fault(**rule))
    (line,) = re.findall("^Fault.*", text_of(recording), re.MULTILINE)
    assert line.startswith("Faults 2, 3: ")


def test_markdown_says_what_the_text_says(tmp_path):
    path = tmp_path / "report.md"
    assert kafault("report", SAMPLE, "-o", path).returncode == 0
    words = re.findall(r"\w+", path.read_text().replace("Members", ""))
    assert words == ["kafault", *re.findall(r"\w+", kafault("report", SAMPLE).stdout)]
    assert kafault("check", SAMPLE, "-o", path).returncode == 0
    assert path.read_text().startswith("## kafault: PASS after ")
    assert "\n- pass single-owner\n" in path.read_text()
    assert "\n| verdict | pass | pass |\n" in (
        kafault("report", "--compare", SAMPLE, SAMPLE, "--format", "markdown").stdout
    )


def test_names_stay_text_in_markdown(recording):
    names = [
        "<img src=x>",
        "[a](http://b)",
        "a|b",
        "``c`",
        "**d**",
        "@e",
        ":tada:",
        "www.f.gh\n# i",
    ]
    for name in names:
        recording.group(name=name).join(name, reason=name)
    recording.event("script", name="s.lua", state="failed", message="first\n1. second\n- third")
    markdown = text_of(recording, "--format=markdown")
    assert "\n| `a\\|b` | " in markdown
    assert "### Group ``` ``c` ``` (" in markdown
    assert "  - `1.` second\n  - `-` third\n" in markdown
    outside = CODE_SPAN.sub("", markdown.replace("**No record was read.**", ""))
    outside = re.sub("^#+ ", "", outside, flags=re.MULTILINE)
    assert not re.findall(r"[<>\[\]`*@#\\]|:tada|www", outside)


def test_a_proxy_gives_markdown_while_it_serves_and_at_its_end(controlled, tmp_path):
    through, control = controlled("--markdown", tmp_path / "summary.md")
    assert ctl(control.url, "report", "--format", "markdown").stdout.startswith("## kafault: ")
    through.stop()
    recorded = kafault("report", through.recording, "--format", "markdown").stdout
    assert (tmp_path / "summary.md").read_text() == recorded
