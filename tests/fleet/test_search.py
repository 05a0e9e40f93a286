"""explore on services that follow records, with no script."""

import xml.etree.ElementTree as ET

import pytest

from fleet import searching
from fleet.catalog import BUGS, SERVICES


def test_a_loss_is_found_and_every_scorecard_tells_it(upstream, tmp_path):
    bug = BUGS["commit-first"]
    files = ("--html", "card.html", "--junit", "card.xml", "--no-check", "commits-after-output")
    with searching.installed(bug.service, bug) as (own, command):
        arguments = ("explore", *upstream, *own, *files, "--runs", 1, "--", *command)
        card = searching.run_kafault(tmp_path, "card", *arguments)
    (found,) = (each for each in card["schedules"] if each["result"] != "not-tried")
    faults = "a process crashes just after its OffsetCommit"
    assert (card["verdict"], found["faults"], found["failures"]) == ("fail", faults, "no-loss")
    assert f"What broke it (1)\n  {faults}\n" in (tmp_path / "card.log").read_text()
    assert f"<td>{faults}</td>" in (tmp_path / "card.html").read_text()
    (case,) = ET.parse(tmp_path / "card.xml").findall(".//failure/..")
    assert case.get("name") == faults
    assert "--feed 'orders-{run}'" in (tmp_path / found["folder"] / "script.lua").read_text()


@pytest.mark.whole_fleet
@pytest.mark.parametrize("name", ["faststream", "streams-eos"])
def test_a_correct_service_has_no_find(upstream, tmp_path, name):
    card = searching.scorecard(upstream, tmp_path, SERVICES[name], "--runs", 6, "--seed", 1)
    assert card["verdict"] == "pass"
