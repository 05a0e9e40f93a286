"""Topics, input and sinks on a real cluster. tests/fleet tries other people's frameworks."""

import collections
import json
import os
import re
import subprocess
import sys

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from support.clients import java_driver
from support.clusters import LOGIN_MODULES, PASSWORD, SASL_TLS, USER, behind_traps
from support.control import ctl
from support.kafault import ROOT, kafault
from support.logins import add_scram_user
from support.reports import check_named
from support.topics import Topic, configure_group, poll_cluster, unique
from support.waiting import PATIENCE, Process, until

SERVICE = (sys.executable, ROOT / "tests/clients/order_service.py")
BRIEFLY = """
    kf.rule { api = "Heartbeat", times = 1 }
    kf.await(function() return kf.records().fed >= 100 end)
"""
NEWER_LIBRDKAFKA = ROOT / "build/librdkafka/lib"


def counts(report):
    return [report["records"][each] for each in ("lost", "duplicated", "pending")]


@pytest.fixture
def orders():
    return unique("orders")


@pytest.fixture
def run(launch, upstream, script, orders):
    """Runs the service until the script is done, which by default is after 100 records."""

    def to_the_end(*options, service=("stdout",), feed=True, through=upstream, **more):
        options = (*options, "--feed", orders) if feed else options
        options = options if "-s" in options else (*options, "-s", script(BRIEFLY))
        command = (*SERVICE, orders, *service)
        ran = launch("run", *through, *options, "--stop-after-script", "--", *command, **more)
        ran.wait(2 * PATIENCE)
        return ran

    return to_the_end


@pytest.mark.parametrize(
    ("scenario", "words", "fate"),
    [("crash-after-commit", ["commit-first"], "lost"), ("crash-before-commit", [], "duplicated")],
)
def test_a_crash_costs_what_the_output_shows_and_the_story_says_why(run, scenario, words, fate):
    ran = run("--sink", "stdout", "-s", scenario, "-a", "calm=1s", service=["stdout", *words])
    report = ran.report()
    seen = collections.Counter(line.split()[1] for line in ran.output)
    lost, duplicated = report["records"]["fed"] - len(seen), seen.total() - len(seen)
    assert counts(report) == [lost, duplicated, 0]
    assert (lost > 0, duplicated > 0, ran.wait()) == (fate == "lost", fate != "lost", int(lost > 0))
    assert report["records"]["met_by_faults"] >= lost + duplicated
    for each in report["records"]["ranges"]:
        assert each["kind"] == fate
        assert re.search(r"rdkafka fetched .* fault \d hit at .* in rebalance 2", each["message"])
    assert re.search(r"counting lines, such as: done k\w+", ran.said)
    assert next(iter(seen)) not in ran.recording.read_text()


def test_a_kip_848_group_that_commits_first_loses_what_the_output_lacks(run):
    words = ["stdout", "commit-first", "group.protocol=consumer"]
    crash = ("-s", "crash-after-commit", "-a", "calm=1s")
    ran = run("--sink", "stdout", *crash, service=words)
    lost = ran.report()["records"]["fed"] - len(set(ran.output))
    assert lost > 0
    assert (ran.wait(), counts(ran.report())) == (1, [lost, 0, 0])


def test_a_share_group_is_judged_by_what_it_acknowledged(launch, upstream, cluster, orders, group):
    configure_group(cluster, group, {"share.record.lock.duration.ms": 2000})
    options = json.dumps({"bootstrap": "{bootstrap}", "topic": orders, "group": group})
    workload = ("--feed", orders, "--sink", "stdout", "--instances", 2)
    crash = ("-s", "crash-before-commit", "-a", "calm=1s", "--stop-after-script")
    ran = launch("run", *upstream, *workload, *crash, "--", *java_driver(), "share", options)
    ran.wait(2 * PATIENCE)
    seen = collections.Counter(json.loads(line).get("value") for line in ran.output)
    del seen[None]
    assert (ran.wait(), len(seen)) == (0, ran.report()["records"]["fed"]), ran.said
    assert counts(ran.report()) == [0, seen.total() - len(seen), 0]


@pytest.mark.parametrize("output", ["stdout", "topic:{run}-out"])
def test_a_commit_before_the_output_fails_with_no_crash(run, output):
    ran = run("--sink", output, service=[output, "commit-first"])
    assert (ran.wait(), counts(ran.report())) == (1, [0, 0, 0])
    assert ran.report()["reasons"] == ["the check commits-after-output failed"]
    assert [each["kind"] for each in ran.report()["diagnoses"]] == ["commits-early"]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_a_topic_is_read_in_any_compression(run, codec):
    output = "topic:shipped-{run}"
    template = ("--feed-value", '{"order": "{uuid}", "note": "' + "ab" * 200 + '"}')
    ran = run("--sink", output, *template, service=[output, f"compression.type={codec}"])
    assert (ran.wait(), counts(ran.report())) == (0, [0, 0, 0])
    assert check_named(ran.report(), "commits-after-output")["verdict"] == "pass"


def test_each_sink_is_judged_by_itself(run, tmp_path):
    path = tmp_path / "rows"
    sinks = ("--sink", f"file:{path}", "--sink", f"command:sed 80d {path}")
    # These lack nothing, though one has only carriage returns and the other is from Windows.
    sinks += ("--sink", f"command:tr '\\n' '\\r' <{path}")
    sinks += ("--sink", f"command:sed 's/$/\\r/' {path} | iconv -t UTF-16")
    ran = run(
        *sinks, "--feed-value", "{number}", "-f", "api=Fetch delay=1ms", service=[f"file:{path}"]
    )
    assert (ran.wait(), counts(ran.report())) == (1, [1, 0, 0])
    assert [each["sink"] for each in ran.report()["records"]["ranges"]] == ["the sink's command"]
    assert check_named(ran.report(), "commits-after-output")["verdict"] == "skipped"


@pytest.mark.parametrize(
    ("words", "advice", "cure"),
    [
        (["stdout", "log-twice"], "--sink-match", ["--sink-match", "^done"]),
        (["file:/dev/null"], "no record's id ever showed in stdout", None),
    ],
)
def test_a_sink_that_cannot_be_believed_is_no_pass(run, words, advice, cure):
    ran = run("--sink", "stdout", "--guarantee", "exactly-once", service=words)
    assert ran.wait() == 3
    assert advice in check_named(ran.report(), "no-loss")["reason"]
    if cure:
        assert (
            run("--sink", "stdout", "--guarantee", "exactly-once", *cure, service=words).wait() == 0
        )


def test_what_a_service_refuses_is_accounted_for_by_its_dead_letters(run):
    output, words = "topic:shipped-{run}", ["drop-some", "dead-letter"]
    assert "dropped" in run("--sink", output, service=[output, *words]).said
    ran = run("--sink", output, "--dead-letter", "stdout", service=[output, *words])
    assert (ran.wait(), counts(ran.report())) == (0, [0, 0, 0])
    assert ran.report()["records"]["dead_lettered"] == len(ran.output) > 0


@pytest.mark.parametrize("place", ["key", "header:id", "json:/order/id"])
def test_a_source_follows_the_users_own_producer(launch, upstream, script, cluster, place):
    topic = Topic.create(cluster, partitions=2)
    waits = (
        'kf.rule { api = "Heartbeat", times = 1 }; kf.group():await_fetching(); kf.log "reading"\n'
    )
    waits += "kf.await(function() return kf.records().handled == 50 end)"
    options = ("--source", topic.name, "--source-id", place, "--sink", "topic:out-{run}")
    options += ("-s", script(waits), "--stop-after-script")
    ran = launch("run", *upstream, *options, "--", *SERVICE, topic.name, "topic:out-{run}")
    ran.await_line("reading")
    producer = Producer({"bootstrap.servers": cluster.bootstrap})
    for number in range(50):
        name = f"order-{number}"
        # As a schema registry frames it.
        value = b"\0\0\0\0\7" + json.dumps({"order": {"id": name}}).encode()
        producer.produce(topic.name, value, name, headers={"id": name})
    producer.flush()
    assert ran.wait() == 0, ran.said
    assert (ran.report()["records"]["fed"], counts(ran.report())) == (50, [0, 0, 0])


def test_other_peoples_records_are_not_fed_and_only_the_runs_own_topics_go(upstream, cluster):
    topic, kept = Topic.create(cluster, partitions=1), unique("kept")
    topic.fill(3)
    refused = kafault("run", *upstream, "--feed", topic.name, "--", "echo", "started")
    assert (refused.returncode, refused.stdout, topic.end_offset(0)) == (2, "", 3)
    assert "already holds records that kafault did not write" in refused.stderr

    options = (
        "--feed",
        topic.name,
        "--feed-anyway",
        "--topic",
        f"{kept}:2",
        "--topic",
        kept + "-{run}",
    )
    token = kafault("run", *upstream, *options, "--", "echo", "{run}/{instance}").stdout
    assert re.fullmatch(r"[0-9a-f]{8}/0\n", token)
    admin = AdminClient({"bootstrap.servers": cluster.bootstrap})

    def sizes():
        topics = admin.list_topics(timeout=PATIENCE).topics.items()
        return {
            name: len(each.partitions)
            for name, each in topics
            if name.startswith((kept, topic.name))
        }

    poll_cluster(lambda: sizes() == {kept: 2, topic.name: 1}, "the run's topic to go")


@pytest.mark.parametrize(
    ("mechanism", "is_newer"), [("PLAIN", False), ("SCRAM-SHA-512", False), ("SCRAM-SHA-512", True)]
)
def test_a_command_config_reaches_a_cluster_with_tls_and_sasl(
    run, cluster, pki, tmp_path, mechanism, is_newer
):
    if is_newer and not NEWER_LIBRDKAFKA.exists():
        pytest.skip("tools/test installs a newer librdkafka where there is micromamba")
    add_scram_user(cluster)
    config = tmp_path / "client.properties"
    config.write_text(
        f"security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\n"
        f"sasl.jaas.config={LOGIN_MODULES[mechanism]} required \\\n"
        f'  username="{USER}" password="{PASSWORD}";\n'
        f"ssl.truststore.location={pki / 'ca.p12'}\nssl.truststore.password={pki.password}\n"
    )
    login = [
        "security.protocol=SASL_PLAINTEXT",
        "sasl.mechanism=PLAIN",
        f"sasl.username={USER}",
        f"sasl.password={PASSWORD}",
    ]
    environment = os.environ | ({"LD_LIBRARY_PATH": str(NEWER_LIBRDKAFKA)} if is_newer else {})
    with behind_traps(cluster, SASL_TLS) as through:
        ran = run(
            "--command-config",
            config,
            "--sink",
            "stdout",
            service=["stdout", *login],
            through=through,
            env=environment,
        )
    assert PASSWORD not in ran.said
    version = subprocess.check_output(["pkg-config", "--modversion", "rdkafka"], text=True).strip()
    if mechanism == "PLAIN" or is_newer or tuple(map(int, version.split("."))) >= (2, 6, 1):
        assert (ran.wait(), counts(ran.report())) == (0, [0, 0, 0])
        assert PASSWORD not in ran.recording.read_text()
    else:
        assert ran.wait() == 2
        assert f"librdkafka {version} cannot log in to Kafka 4 with SCRAM" in ran.said


def test_scopes_have_their_own_records_and_can_wait_for_commits(controlled, processes):
    through, control = controlled()
    environment = os.environ | {"KAFKA_BOOTSTRAP_SERVERS": through.bootstrap}
    scopes = {}
    for words in ((), ("commit-first",)):
        scope = control.post(
            "/v1/scopes", groups=["in-{run}"], feed="in-{run}", sink="topic:out-{run}", settle="3s"
        )
        command = [*SERVICE, f"in-{scope['run']}", f"topic:out-{scope['run']}", *words]
        processes.append(Process(command, env=environment))
        scopes[words] = scope
    for words, scope in scopes.items():
        name = f"in-{scope['run']}"
        control.get(f"/v1/groups/{name}/await-commit", topic=name, partition=0, offset=10)
        fed = control.get("/v1/report", scope=scope["id"])["records"]["fed"]
        assert ctl(control.url, "await-caught-up", name).returncode == 0
        until(
            lambda scope=scope, fed=fed: (
                control.get("/v1/report", scope=scope["id"])["records"]["handled"] >= fed
            ),
            "the output",
        )
        never = {"topic": name, "partition": 0, "offset": 10**9, "within": "10ms"}
        assert control.refusal("GET", f"/v1/groups/{name}/await-commit", **never) == (408, "within")
        report = control.delete(f"/v1/scopes/{scope['id']}")
        assert (report["verdict"], counts(report)) == ("fail" if words else "pass", [0, 0, 0])
    assert through.stop()["records"] is None
