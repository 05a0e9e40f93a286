"""A broker that cannot be reached excuses only the members that may need it, and is no pass."""

import pytest

from support.reports import check_named


@pytest.fixture
def stalled(recording):
    """A member of broker 1 that has stopped fetching."""
    _, c1 = recording.group(partitions=2).join("c0", "c1")
    recording.wait(20_000)
    c1.stop_fetching()
    return c1


def keep_dialling(recording, broker):
    for _ in range(30):
        recording.dial_dead_broker(broker)
        recording.wait(1000)


def test_another_brokers_outage_excuses_no_one(recording, stalled):
    keep_dialling(recording, 2)
    (finding,) = check_named(recording.report(), "keeps-fetching")["findings"]
    assert finding["member"] == stalled.name


def test_an_excuse_that_lasts_to_the_end_is_skipped(recording, stalled):
    keep_dialling(recording, 1)
    check = check_named(recording.report(), "keeps-fetching")
    assert (check["verdict"], "excused" in check["reason"]) == ("skipped", True)
    assert recording.check("--check", "keeps-fetching")[0] == 3


def test_a_member_that_recovers_from_its_outage_passes(recording, stalled):
    keep_dialling(recording, 1)
    stalled.fetch([1])
    recording.wait(1000)
    assert check_named(recording.report(), "keeps-fetching")["verdict"] == "pass"
