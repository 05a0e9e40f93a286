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


def back_off_like_librdkafka(recording):
    """Its default settings gave these gaps, and 10 s after them."""
    for gap_ms in (0, 200, 1000, 4200):
        recording.wait(gap_ms)
        recording.dial_dead_broker(1)


def fail_to_connect_again(recording, member):
    recording.dial_dead_broker(1)


def lose_the_connection(recording, member):
    member.close("broker-closed")
    member.reconnect()


def verdict(recording, name):
    return check_named(recording.report("--settle", "3s"), name)["verdict"]


@pytest.mark.parametrize("more_trouble", [None, fail_to_connect_again, lose_the_connection])
def test_a_member_may_wait_out_librdkafkas_reconnect_backoff(recording, more_trouble):
    _, c1 = recording.group(partitions=2).join("c0", "c1")
    recording.wait(20_000)
    c1.stop_fetching()
    back_off_like_librdkafka(recording)
    if more_trouble:
        recording.wait(10_000)
        c1.fetch([1])
        recording.wait(8000)
        c1.stop_fetching()
        more_trouble(recording, c1)
    recording.wait(13_000)
    assert verdict(recording, "keeps-fetching") == "skipped"
    recording.wait(1000)
    assert verdict(recording, "keeps-fetching") == "warn"


def test_the_backoff_is_forgotten_after_a_calm(recording):
    _, c1 = recording.group(partitions=2).join("c0", "c1")
    back_off_like_librdkafka(recording)
    recording.wait(31_000)
    c1.stop_fetching()
    lose_the_connection(recording, c1)
    recording.dial_dead_broker(1)
    recording.wait(4000)
    assert verdict(recording, "keeps-fetching") == "warn"


def test_a_commit_is_due_only_at_the_next_interval_after_the_backoff(recording):
    (c0,) = recording.group(partitions=1).join("c0")
    for step in range(1, 5):
        recording.wait(5000)
        c0.read_on(0, 10 * step)
        c0.commit(0, 10 * step)
    c0.read_on(0, 500)
    back_off_like_librdkafka(recording)
    recording.wait(15_000)
    assert verdict(recording, "makes-progress") == "skipped"
    recording.wait(2000)
    assert verdict(recording, "makes-progress") == "fail"
