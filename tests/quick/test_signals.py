"""Real signals and restarts, for the processes that `run` started and no others."""

import shlex
import signal
import sys
from pathlib import Path

import pytest

from support.kafault import ROOT
from support.topics import poll_cluster
from support.waiting import Process
from support.wire import call

MEMBER = f"{sys.executable} {ROOT}/tests/clients/one_member.py"
STABLE = 'kf.group("g"):await_stable()\nlocal victim = kf.group("g"):member "c0"\n'


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.fixture
def coordinator(fake):
    fake.coordinate_one_member()
    return ("-b", fake.address)


@pytest.fixture
def run(coordinator, launch, script):
    def start(shell, lua, *options):
        return launch("run", *coordinator, "-s", script(lua), *options, "--", "sh", "-c", shell)

    return start


@pytest.mark.parametrize(
    ("shell", "name", "status"),
    [
        (f"exec {MEMBER}", "KILL", 0),
        (f"exec {MEMBER}", "TERM", 0),
        (f"{MEMBER}; exit $?", "KILL", 0),
        (f"{MEMBER}; exit 7", "KILL", 1),
    ],
)
def test_only_an_end_that_the_signal_caused_is_no_failure(run, shell, name, status):
    ran = run(shell, f'{STABLE} victim:signal "{name}" kf.await_exit(victim.instance)')
    assert ran.wait() == status, ran.said
    assert ran.report()["faults"][0]["rule"] == {"signal": name, "group": "g", "member": "c0"}
    (hit,) = ran.events("hit")
    assert (hit["action"], hit["group"], hit["member"]) == ("signal", "g", "c0")
    (ended,) = ran.events("exit")
    assert "exec" not in shell or ended["signal"] == signal.Signals[f"SIG{name}"]


@pytest.mark.parametrize(
    "lua",
    [
        'local stop = victim:signal "STOP" %s victim:signal "CONT" stop:await_end()',
        'local stop = victim:signal "STOP" %s stop:remove()',
        'victim:signal "STOP" %s kf.expect(false)',
    ],
)
def test_a_stop_lasts_until_it_is_continued_or_the_script_fails(run, lua):
    # The member is an orphan by then, and still belongs to its instance.
    cue = 'kf.log("stopped", victim.pid, victim.instance) cues:await_hit()'
    text = f'local cues = kf.rule {{ api = "ApiVersions" }} {STABLE} {lua % cue}'
    ran = run(f"({MEMBER} &); exec sleep 600", text).await_serving()
    *_, pid, instance = ran.await_line("stopped").split()
    poll_cluster(lambda: state_of(pid) == "T", "the process to stop")
    assert (instance, ran.output) == ("0", [])
    call(ran.bootstrap, "ApiVersions", 0)
    ran.await_line("continued")
    ran.popen.terminate()
    ran.wait()
    (ended,) = (each for each in ran.events("fault-end") if each["id"] == 2)
    assert (ended["action"], ended["member"]) == ("signal", "c0")


def test_the_command_line_stops_a_member_for_a_while(coordinator, launch):
    rule = "signal=STOP member=leader duration=200ms"
    ran = launch("run", *coordinator, "-f", rule, "--", *shlex.split(MEMBER))
    ran.await_line("continued")
    ran.popen.terminate()
    ran.wait()
    (hit,), (ended,) = ran.events("hit"), ran.events("fault-end")
    assert ended["at_ms"] - hit["at_ms"] >= 200


def test_an_interrupted_run_continues_what_it_stopped(run):
    ran = run(f"exec {MEMBER}", f'{STABLE} victim:signal "STOP" kf.log("stopped", victim.pid)')
    pid = ran.await_line("stopped").split()[-1]
    poll_cluster(lambda: state_of(pid) == "T", "the process to stop")
    ran.popen.terminate()
    ran.wait()
    (ended,), (continued,) = ran.events("exit"), ran.events("fault-end")
    assert ended["signal"] == signal.SIGTERM
    assert continued["at_ms"] <= ended["at_ms"]


@pytest.mark.parametrize(
    ("command", "complaint"),
    [("run", "was not started by this run"), ("proxy", 'only "kafault run" has processes')],
)
def test_a_process_that_run_did_not_start_is_refused(
    coordinator, launch, script, processes, command, complaint
):
    path = script(f'{STABLE} victim:signal "KILL"')
    rest = ("--", "sleep", "600") if command == "run" else ("-l", "127.0.0.1:0")
    ran = launch(command, *coordinator, "-s", path, *rest).await_serving()
    environment = {"KAFKA_BOOTSTRAP_SERVERS": ran.bootstrap, "KAFAULT_INSTANCE": "0"}
    processes.append(Process(shlex.split(MEMBER), env=environment))
    assert "script.lua:4: cannot signal c0" in ran.await_line(complaint)
    assert ran.wait() == 2 if command == "run" else ran.stop()["verdict"] == "error"
    assert processes[-1].popen.poll() is None


@pytest.mark.parametrize(
    ("lua", "status", "reason"),
    [
        ('victim:signal "KILL" kf.await_exit(0) victim:signal "KILL"', 1, "its process has ended"),
        ('print "ready" kf.await_exit(0) kf.start_instance(0)', 3, "the command, which has ended"),
    ],
)
def test_a_process_that_is_gone_is_no_error_of_the_script(run, lua, status, reason):
    ran = run(f"trap 'exit 0' TERM; {MEMBER}", STABLE + lua)
    if "ready" in lua:
        ran.await_line("ready")
        ran.popen.terminate()
    assert ran.wait() == status, ran.said
    assert reason in ran.report()["reasons"][-1]


def test_the_run_outlasts_its_only_instance_while_a_script_restarts_it(run):
    lua = f"""{STABLE}
        print(select(2, pcall(kf.start_instance, 0)))
        print(select(2, pcall(kf.start_instance, 5)))
        local pid = victim.pid
        victim:signal "KILL"
        kf.await_exit(0)
        kf.sleep "50ms"
        print("running", #kf.instances(), kf.start_instance(0), #kf.instances())
        kf.await(function() return victim.pid ~= pid end)
    """
    ran = run(f"exec {MEMBER}", lua, "--stop-after-script")
    assert ran.wait() == 0, ran.said
    for said in ("instance 0 is still running", "the next new one is 1", "running 0 0 1"):
        assert said in ran.said
    assert [each["signal"] for each in ran.events("exit")] == [signal.SIGKILL, signal.SIGTERM]
