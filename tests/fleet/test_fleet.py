"""kafault passes correct services and catches planted bugs, and its counts are the counter's."""

import re

import pytest

from fleet.catalog import BUGS, SERVICES, scenario_options
from fleet.trial import run_trial
from support.kafault import ROOT

# These bugs strike whenever their fault does. Others need it to meet a record in hand.
QUICK = {"spring", "abort-without-rewind", "off-by-one"}
DIAGNOSED = {"off-by-one": "no-commit-on-revoke", "commit-first": "commits-early"}
COUNTED_BY = {"no-loss": "lost", "no-duplicates": "duplicated"}


def cases(names):
    return [
        pytest.param(each, marks=() if each in QUICK else pytest.mark.whole_fleet) for each in names
    ]


@pytest.fixture
def run(cluster, upstream, tmp_path):
    def to_the_end(service, options, bug=None):
        outcome = run_trial(cluster, upstream, tmp_path, service, options, bug)
        print((tmp_path / "stderr.log").read_text(errors="replace")[-8000:])
        assert outcome.agrees, outcome.summary
        assert outcome.counted["fed"] > 0
        return outcome

    return to_the_end


def assert_passes(outcome):
    assert (outcome.status, outcome.reasons) == (0, [])
    assert (outcome.verdicts["no-loss"], outcome.counted["lost"]) == ("pass", 0)


@pytest.mark.parametrize("name", cases(each for each in SERVICES if each != "faust"))
def test_a_correct_service_survives_a_crash(run, name):
    assert_passes(run(SERVICES[name], scenario_options("crash-member")))


@pytest.mark.whole_fleet
def test_faust_fails_just_when_it_loses_records(run):
    """It often does at a rebalance, as docs/fleet.md tells."""
    outcome = run(SERVICES["faust"], scenario_options("crash-member"))
    assert outcome.verdicts["no-loss"] == ("fail" if outcome.counted["lost"] else "pass")


@pytest.mark.parametrize("name", cases(BUGS))
def test_a_planted_bug_is_caught(run, name):
    bug = BUGS[name]
    outcome = run(bug.service, bug.options, bug)
    assert outcome.catches(bug), outcome.summary
    if bug.caught_by in COUNTED_BY:
        assert outcome.counted[COUNTED_BY[bug.caught_by]] > 0
    if name in DIAGNOSED:
        assert DIAGNOSED[name] in outcome.diagnoses


@pytest.mark.parametrize("name", cases(BUGS))
def test_its_fixed_twin_passes(run, name):
    outcome = run(BUGS[name].service, BUGS[name].options)
    assert_passes(outcome)
    assert not set(DIAGNOSED.values()) & set(outcome.diagnoses)


LATE_END_TXN = ("-s", ROOT / "tests/zoo/found/late-end-txn.lua", "--stop-after-script")


@pytest.mark.whole_fleet
def test_a_late_end_txn_tears_a_transaction_of_a_correct_librdkafka_service(run):
    outcome = run(BUGS["off-by-one"].service, LATE_END_TXN)
    assert outcome.checks_that("fail") == ["no-duplicates"]
    assert outcome.counted["duplicated"] > 0
    assert outcome.diagnoses == ["late-end-txn"]


@pytest.mark.whole_fleet
def test_a_late_end_txn_is_refused_under_kip_890(run):
    outcome = run(SERVICES["streams-eos"], LATE_END_TXN)
    assert_passes(outcome)
    assert "late-end-txn" not in outcome.diagnoses


def test_the_manual_lists_every_bug_with_its_trigger_and_check():
    section = (ROOT / "docs/fleet.md").read_text().split("## The planted bugs")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(.*?)` \| .*? \| (.*?) \| `(.*?)` \|$", section, re.MULTILINE)
    assert rows == [
        (each.name, f"`{each.trigger}`" if each.trigger else "No fault", each.caught_by)
        for each in BUGS.values()
    ]
