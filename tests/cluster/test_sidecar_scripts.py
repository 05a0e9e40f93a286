"""`ctl start` on several proxies runs the script once, for the whole group."""

import json
import os

import pytest

from support.clients import await_reading
from support.control import CONTROL, control_of
from support.kafault import PROGRAM, kafault
from support.matrix import in_matrix
from support.namespaces import pods
from support.reports import causes, findings, only_group
from support.topics import Feeder, Topic
from support.waiting import Process, now_ms


@pytest.fixture
def start(processes, group):
    def run(urls, name, *arguments, **options):
        words = [word for url in urls for word in ("-u", url)] + ["start", name]
        words += [word for each in (f"group={group}", *arguments) for word in ("-a", each)]
        processes.append(Process([PROGRAM, "ctl", *words], **options))
        return processes[-1]

    return run


@pytest.fixture
def three(proxy, fleet):
    def begin(library="confluent", *options, **settings):
        proxies = [proxy(*CONTROL, *options) for _ in range(3)]
        members = [
            fleet(each.bootstrap, library, **settings).start(f"c{number}")
            for number, each in enumerate(proxies)
        ]
        await_reading(members, 6)
        return [control_of(each) for each in proxies], members

    return begin


def armed(controls):
    return [each for control in controls for each in control.get("/v1/rules")["rules"]]


@pytest.mark.parametrize(
    ("library", "assignor"), [("confluent", "cooperative"), in_matrix("franz-go", "server")]
)
def test_a_scenario_has_one_victim(three, start, library, assignor):
    controls, members = three(library, assignor=assignor)
    ran = start([each.url for each in controls], "kill-member", "members=3", "mode=evict")
    assert ran.wait() == 0, ran.said
    (kill,) = armed(controls)
    assert kill["expires_ms"] > now_ms() + 60_000
    await_reading([each for each in members if each.name != kill["member"]], 6)


def test_faults_expire_once_the_command_is_dead_and_lua_in_the_path_is_refused(
    three, start, script
):
    controls, members = three()
    urls = [each.url for each in controls]
    declared = "local group = kf.group(kf.args { group = {} }.group)\n"
    refused = start(urls, script(declared + 'kf.rule { api = "Fetch", when = function() end }'))
    assert (refused.wait(), "a rule with when" in refused.said) == (2, True), refused.said

    killer = 'group:await_stable { members = 3 }; group:member("c1"):kill { mode = "evict" }'
    ran = start(urls, script(f'{declared}{killer}:await_hit(); kf.log "armed"; kf.sleep "10m"'))
    ran.await_line(": armed")
    ends = controls[1].stream(types="fault-end")
    ran.kill()
    await_reading([members[0], members[2]], 6)
    assert next(ends)["member"] == "c1"
    await_reading(members, 6, now_ms())


@pytest.mark.matrix
def test_the_limit_on_pauses_holds_for_the_whole_group(three, start):
    controls, _ = three("confluent", "--abort-if-paused", "2s", session_ms=30_000)
    ran = start([each.url for each in controls], "kill-member", "members=3")
    assert (ran.wait(), "past --abort-if-paused" in ran.said) == (1, True), ran.said
    assert not armed(controls)


@pytest.mark.matrix
@pytest.mark.parametrize("assignor", ["cooperative", "server"])
def test_ten_sidecars_in_namespaces_tell_one_story_of_chaos_though_one_restarts(
    proxy, serve, fleet, cluster, start, group, tmp_path, request, assignor
):
    topic = Topic.create(cluster, partitions=20)
    request.addfinalizer(Feeder(topic).stop)
    witness = proxy("-l", "0.0.0.0:0")
    secret = os.environ | {"KAFAULT_CONTROL_TOKEN": "for-ten-pods"}

    def sidecar(pod):
        upstream = f"{pod.gateway}:{witness.bootstrap.rpartition(':')[2]}"
        options = ("-l", "127.0.0.1:19092", "--control", "0.0.0.0:8474")
        flight = ("--record-dir", tmp_path / pod.name)
        return serve("-b", upstream, *options, *flight, prefix=pod.prefix, env=secret)

    with pods(10) as ten:
        sidecars = [sidecar(each) for each in ten]
        settings = {"topic": topic.name, "assignor": assignor, "session_ms": 10_000}
        members = []
        for number, pod in enumerate(ten):
            process = fleet("127.0.0.1:19092", "confluent", prefix=pod.prefix, **settings)
            members.append(process.start(f"c{number}"))
            await_reading(members, 20)
        urls = [each.address for each in ten]
        arguments = ("members=10", "duration=40s", "rest=3s", "longest=4s", "faults=evict")
        ran = start(urls, "chaos", *arguments, env=secret)
        victim = ran.await_line("evict for").rpartition(" c")[2]
        restarted = (int(victim) + 1) % 10
        sidecars[restarted].stop()
        sidecar(ten[restarted])
        ran.await_line("is back")
        assert ran.wait(180) == 0, ran.said
        await_reading(members, 20, now_ms())
        words = [word for url in urls for word in ("-u", url)]
        assert kafault("ctl", *words, "dump", "-o", tmp_path / "dump", env=secret).returncode == 0
        whole = only_group(witness.stop())

    report = json.loads(kafault("check", tmp_path / "dump", "--format", "json").stdout)
    assert not findings(report)
    told = causes(only_group(report)["rebalances"])
    # An eviction replaces a heartbeat, so one that is shorter than their interval may hit nothing.
    kills = [each for each in report["faults"] if "kill" in each["rule"]]
    struck = {each["rule"]["member"] for each in kills if each["hits"]}
    assert {who for kind, who in told if kind == "evicted"} == struck != set()
    # Behind a sidecar, an eviction is only a leave.
    assert [(kind.replace("evicted", "left"), who) for kind, who in told] == causes(
        whole["rebalances"]
    )
