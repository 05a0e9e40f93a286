"""What is lost, repeated or only pending, on staged events; and mistakes in the options."""

import pytest

from support.kafault import kafault
from support.reports import check_named


class Flow:
    """One member that reads one partition, into which 100 records have been fed."""

    def __init__(self, recording, sinks=("stdout",), **workload):
        self.recording = recording
        sinks = [{"name": each, "dead_letter": int(each == "file:dead")} for each in sinks]
        recording.event("workload", topic="orders", partitions=1, sinks=sinks, **workload)
        self.group = recording.group(partitions=1)
        (self.member,) = self.group.join("c0")
        self.feed(0, 100)
        self.show(0, 50)
        self.commit(50)

    def tell(self, kind, start, end, **more):
        self.recording.wait(100)
        each = {"partition": 0, "offset": start, "count": end - start, **more}
        self.recording.event(kind, ranges=[each])

    def feed(self, start, end):
        self.tell("input", start, end)

    def show(self, start, end, sink=0):
        self.tell("output", start, end, sink=sink, at_ms=self.recording.now_ms + 100)

    def commit(self, offset):
        self.member.read_on(0, offset, end=offset)
        self.member.commit(0, offset)

    def disturb(self):
        rule = self.recording.fault(self.member, api="heartbeat", delay="1ms", times=1)
        self.member.heartbeat(fault=rule)

    def judge(self, **end):
        """The exit status, and how many are lost, duplicated and pending."""
        self.recording.wait(1000)
        self.recording.event("workload-end", **end)
        status, self.report = self.recording.check()
        return status, *(self.report["records"][each] for each in ("lost", "duplicated", "pending"))

    def reason(self, check="no-loss"):
        return check_named(self.report, check)["reason"]


@pytest.mark.parametrize(
    ("guarantee", "shown_from", "outcome"),
    [
        ("at-least-once", 50, (0, 0, 0, 0)),
        ("at-least-once", 57, (1, 7, 0, 0)),
        ("at-least-once", 47, (0, 0, 3, 0)),
        ("exactly-once", 57, (1, 7, 0, 0)),
        ("exactly-once", 47, (1, 0, 3, 0)),
        ("at-most-once", 57, (0, 7, 0, 0)),
        ("at-most-once", 47, (1, 0, 3, 0)),
    ],
)
def test_the_guarantee_decides_what_fails(recording, guarantee, shown_from, outcome):
    flow = Flow(recording, guarantee=guarantee)
    flow.disturb()
    flow.show(shown_from, 100)
    flow.commit(100)
    assert flow.judge() == outcome
    assert len(flow.report["records"]["ranges"]) == (shown_from != 50)


def test_a_loss_is_one_range_with_its_story_and_leads_the_text(recording):
    flow = Flow(recording)
    flow.disturb()
    flow.show(57, 100)
    flow.commit(100)
    flow.judge()
    (finding,) = check_named(flow.report, "no-loss")["findings"]
    assert finding["message"].startswith(
        "orders/0 offsets 50 to 56 (7 records) never reached stdout: "
        "c0 fetched them; c0 committed them at"
    )
    assert "fault 1 hit at" in finding["message"]
    assert kafault("report", recording.path).stdout.splitlines()[1].startswith("Records: 7 lost")


def test_repeats_that_show_out_of_order_are_one_range(recording):
    flow = Flow(recording, guarantee="exactly-once")
    flow.disturb()
    for start, end in ((46, 48), (40, 43), (48, 100), (43, 46)):
        flow.show(start, end)
    flow.commit(100)
    assert flow.judge() == (1, 0, 10, 0)
    (finding,) = check_named(flow.report, "no-duplicates")["findings"]
    assert finding["message"].startswith("orders/0 offsets 40 to 49 (10 records) showed again")


@pytest.mark.parametrize(("has_begun_next", "culprit"), [(True, "cluster"), (False, "application")])
def test_an_end_txn_that_tears_the_next_transaction_is_not_the_applications_fault(
    recording, has_begun_next, culprit
):
    flow = Flow(recording, guarantee="exactly-once")
    flow.disturb()
    producer = {"TransactionalId": "t", "ProducerEpoch": 0}
    late = flow.member.send("EndTxn", Committed=True, **producer)
    recording.wait(100)
    flow.member.send("EndTxn", Committed=True, **producer).forward().answer().deliver()
    if has_begun_next:
        flow.member.send("TxnOffsetCommit", Topics=[], **producer).forward().answer().deliver()
    late.forward().answer().deliver()
    flow.show(47, 100)
    flow.commit(100)
    assert flow.judge() == (1, 0, 3, 0)
    assert [each["kind"] for each in flow.report["diagnoses"]] == ["late-end-txn"] * has_begun_next
    assert check_named(flow.report, "no-duplicates")["findings"][0]["likely_cause"] == culprit


def test_records_that_no_commit_has_passed_are_pending_and_no_pass(recording):
    flow = Flow(recording)
    flow.disturb()
    assert flow.judge() == (3, 0, 0, 50)
    assert "50 records were still pending" in flow.reason()


def test_what_the_last_kill_cut_off_is_undecided(recording):
    flow = Flow(recording)
    flow.commit(100)
    assert flow.judge(killed=1) == (3, 0, 0, 50)
    assert "did not end at TERM" in flow.reason()


def test_a_fault_that_met_no_record_is_no_pass(recording):
    flow = Flow(recording)
    flow.show(50, 100)
    flow.commit(100)
    recording.wait(5000)
    flow.disturb()
    assert flow.judge() == (3, 0, 0, 0)
    assert "met no record in flight" in flow.reason()


def test_drops_with_no_fault_are_told_as_that(recording):
    flow = Flow(recording)
    flow.show(60, 100)
    flow.commit(100)
    recording.wait(10_000)
    assert flow.judge()[:2] == (3, 10)
    assert "dropped 10 records before any fault" in flow.reason()


@pytest.mark.parametrize(
    ("second", "outcome"), [("file:rows", (1, 60, 0, 0)), ("file:dead", (0, 0, 0, 0))]
)
def test_every_sink_must_show_a_record_unless_it_is_a_dead_letter(recording, second, outcome):
    flow = Flow(recording, ["stdout", second])
    flow.disturb()
    flow.show(50, 90)
    flow.show(90, 100, sink=1)
    if second == "file:rows":
        flow.show(0, 40, sink=1)
    flow.commit(100)
    assert flow.judge() == outcome


@pytest.mark.parametrize(("is_timed", "status", "verdict"), [(True, 1, "fail"), (False, 0, "pass")])
def test_output_after_its_commit_fails_only_where_its_time_is_known(
    recording, is_timed, status, verdict
):
    flow = Flow(recording)
    flow.commit(100)
    flow.tell("output", 50, 100, at_ms=recording.now_ms + 100 if is_timed else 0)
    assert flow.judge() == (status, 0, 0, 0)
    assert check_named(flow.report, "commits-after-output")["verdict"] == verdict


def test_an_acknowledged_record_is_lost_like_a_committed_one(recording):
    flow = Flow(recording)
    flow.disturb()
    flow.tell("acknowledged", 70, 75, at_ms=recording.now_ms)
    assert flow.judge() == (1, 5, 0, 45)


def test_a_recording_that_stops_before_the_sinks_were_read_blames_no_one(recording):
    flow = Flow(recording)
    flow.commit(100)
    status, report = recording.check()
    assert (status, report["records"]["lost"]) == (3, 0)


def test_without_a_sink_there_are_no_records(recording):
    recording.group().join("c0")
    report = recording.report()
    assert report["records"] is None
    assert "no-loss" not in [each["name"] for each in report["checks"]]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--sink stdout", "a sink needs input"),
        ("--feed a --source b --sink stdout", "exclude each other"),
        ("--feed a --feed b", "one topic"),
        ("--feed a/b", "no topic's name"),
        ("--topic a:0", "from 1 to 10000 partitions"),
        ("--feed a --sink topic:a", "a is the input"),
        ("--feed a --sink postgres", '"postgres" is no sink'),
        ("--feed a --sink stdout --sink stdout", "named twice"),
        ("--feed a --feed-value text --sink stdout", "would have no id"),
        ("--feed a --feed-rate fast", "--feed-rate takes a whole number"),
        ("--source a --source-id json:id --sink stdout", "json:/order/id"),
        ("--feed a --sink stdout --sink-match (", "no regular expression"),
        ("--feed a --sink stdout --guarantee exactly-one", "exactly-once"),
        ("--feed a --command-config /missing", "cannot read /missing"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(options, complaint):
    result = kafault("run", "-b", "127.0.0.1:1", *options.split(), "--", "echo", "started")
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr


@pytest.mark.parametrize("sink", ["command:id", "stdout"])
def test_a_scope_runs_no_command(controlled, sink):
    _, control = controlled()
    answer = control.ask("POST", "/v1/scopes", groups=["billing"], feed="orders", sink=sink)
    assert answer.status == 403
    assert control.get("/v1/scopes")["scopes"] == []


@pytest.mark.parametrize(
    "saved",
    [
        b"security.protocol=SASL_SSH\n",
        b"\xef\xbb\xbfsecurity.protocol = SASL_SSH \r\n",
        b"# a comment\\\n! another\r  security.protocol:SASL_\\\n    SSH",
        b"security.protocol SASL_SS\\u0048",
        "security.protocol=SASL_SSH\r\n".encode("utf-16"),
    ],
)
def test_a_command_config_reads_as_java_reads_it(tmp_path, saved):
    (tmp_path / "client.properties").write_bytes(saved)
    result = kafault(
        "proxy", "-b", "127.0.0.1:1", "--command-config", tmp_path / "client.properties"
    )
    assert 'security.protocol is "SASL_SSH"' in result.stderr
