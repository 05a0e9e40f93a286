"""`kafault run`: its verdicts, its processes and its refusals."""

import os
import pty
import signal
import socket
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from support.kafault import PROGRAM, ROOT, kafault
from support.waiting import Process

CLIENT = f"{sys.executable} {ROOT}/tests/clients/one_call.py"


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.fixture
def run(fake, launch):
    return lambda shell, *options: launch(
        "run", "-b", fake.address, *options, "--", "sh", "-c", shell
    )


@pytest.mark.parametrize(
    ("shell", "options", "lua", "status", "reason"),
    [
        (CLIENT, [], None, 0, None),
        (CLIENT, ["-f", "api=ApiVersions delay=1ms"], "kf.await_client()", 3, "met no consumer"),
        (CLIENT, [], "-- nothing", 3, "the script armed no fault"),
        (CLIENT, [], "kf.rule { api = 'Fetch', optional = true }", 3, "none of the script's"),
        (CLIENT, ["-f", "api=Fetch delay=1s optional=true"], None, 0, None),
        (CLIENT, ["-f", "api=Fetch delay=1s"], None, 3, "fault 1 never fired"),
        ("true", [], None, 3, "no client came through"),
        (CLIENT, [], "kf.group('g'):await_stable()", 3, "waiting for group g to be stable"),
        (f"{CLIENT}; exit 7", ["-f", "api=Fetch"], None, 1, "exited with status 7"),
        (f"{CLIENT}; kill -9 $$", [], None, 1, "signal 9"),
        (CLIENT, [], "kf.await_client() kf.expect(false, 'luck')", 1, "expectation not met: luck"),
        (CLIENT, [], "kf.group():await_stable { within = '0s' }", 1, "timed out"),
        (f"{CLIENT}; exec sleep 600", [], "kf.await_client() error 'boom'", 2, "boom"),
    ],
)
def test_the_exit_status_is_the_verdict(run, script, shell, options, lua, status, reason):
    ran = run(shell, *options, *(["-s", script(lua)] if lua else []))
    assert ran.wait() == status, ran.said
    reasons = ran.report()["reasons"]
    assert reason in reasons[0] if reason else not reasons


def test_a_fault_for_a_mistyped_group_names_the_group_that_came(fake, launch, script):
    fake.coordinate_one_member()
    options = ["-f", "api=SyncGroup group=gg delay=1ms", "--stop-after-script"]
    options += ["-s", script("kf.group():await_stable()")]
    member = [sys.executable, ROOT / "tests/clients/one_member.py"]
    ran = launch("run", "-b", fake.address, *options, "--", *member)
    assert ran.wait() == 3
    assert ran.report()["reasons"][0].endswith('no group "gg" came through; did you mean "g"?')


def test_a_failed_check_fails_the_run_and_is_in_its_junit(fake, launch, script, tmp_path):
    fake.coordinate_one_member()
    junit = tmp_path / "junit.xml"
    options = ["-s", script("kf.group():await_stable()"), "--stop-after-script", "--junit", junit]
    member = [sys.executable, ROOT / "tests/clients/one_member.py"]
    ran = launch("run", "-b", fake.address, *options, "--max-rebalances", "0", "--", *member)
    assert ran.wait() == 1
    assert ran.report()["reasons"] == ["the check max-rebalances failed"]
    assert junit.read_text() == kafault("report", ran.recording, "--format", "junit").stdout
    results = {
        case.get("name"): [each.tag for each in case] for case in ET.parse(junit).getroot()[0]
    }
    assert [results[each] for each in ("max-rebalances", "command", "script")] == [
        ["failure"],
        [],
        [],
    ]


def test_a_required_check_that_is_skipped_is_no_pass(run):
    ran = run(CLIENT, "--check", "keeps-fetching")
    assert ran.wait() == 3
    assert "keeps-fetching" in ran.report()["reasons"][0]


def test_each_instance_gets_the_address_and_keeps_standard_input_and_output(fake):
    addresses = "$KAFKA_BOOTSTRAP_SERVERS $SPRING_KAFKA_BOOTSTRAP_SERVERS $0"
    shell = f'{CLIENT}; echo "$KAFAULT_INSTANCE {addresses}"'
    result = kafault(
        "run",
        "-b",
        fake.address,
        "--instances",
        "3",
        "--",
        "sh",
        "-c",
        shell,
        "<{bootstrap}>",
        input="",
    )
    address = result.stderr.split()[3]
    assert result.returncode == 0
    assert sorted(result.stdout.splitlines()) == [
        f"{n} {address} {address} <{address}>" for n in range(3)
    ]
    assert kafault("run", "-b", fake.address, "--", "cat", input="typed").stdout == "typed"


FAMILY = "sleep 600 & echo $!; setsid sh -c 'sleep 600 & echo $!' & wait $!; echo ready"


def descendants(ran):
    ran.await_line("ready")
    return [int(line) for line in ran.output if line.isdigit()]


def test_no_child_is_left_behind_when_the_command_ends(run):
    ran = run(f"{FAMILY}; {CLIENT}")
    assert ran.wait() == 0
    assert [is_alive(pid) for pid in descendants(ran)] == [False, False]


@pytest.mark.slow
def test_stop_after_script_ends_even_a_stubborn_command_and_is_no_failure(run, script):
    ran = run(
        f"trap '' TERM; {FAMILY}; {CLIENT}; sleep 600",
        "-s",
        script("kf.await_client()"),
        "--stop-after-script",
    )
    assert ran.wait() == 3, ran.said
    (reason,) = ran.report()["reasons"]
    assert "armed no fault" in reason
    assert [is_alive(pid) for pid in descendants(ran)] == [False, False]


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_signals_are_forwarded_while_the_proxy_still_serves(run, name):
    trap = f"trap '{CLIENT}; echo got {name}; exit 0' {name}"
    ran = run(f"{trap}; {FAMILY}; while :; do sleep 600 & wait; done")
    children = descendants(ran)
    ran.popen.send_signal(signal.Signals[f"SIG{name}"])
    assert ran.wait() == (0 if name == "USR1" else 3), ran.said
    assert f"got {name}" in ran.output
    assert not any(map(is_alive, children))


def test_ctrl_c_reaches_the_command_once(fake, processes):
    counts = (
        "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2, 10])\n"
        "print('ready', flush=True)\n"
        "while signal.sigwait([2, 10]) == 2: print('interrupted', flush=True)"
    )
    master, terminal = pty.openpty()
    command = [
        "setsid",
        "--ctty",
        PROGRAM,
        "run",
        "-b",
        fake.address,
        "--",
        sys.executable,
        "-c",
        counts,
    ]
    ran = Process(command, stdin=terminal)
    processes.append(ran)
    ran.await_line("ready")
    os.write(master, b"\x03")
    ran.await_line("interrupted")
    ran.popen.send_signal(signal.SIGUSR1)
    assert ran.wait() == 3
    assert ran.output == ["ready", "interrupted"]
    os.close(master)
    os.close(terminal)


def test_the_command_ends_when_kafault_is_killed(run):
    ran = run("echo ready; exec sleep 600")
    ran.await_line("ready")
    ran.kill()
    assert ran.wait() == -signal.SIGKILL


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["-f", "api=Hartbeat delay=1s"], 'did you mean "Heartbeat"?'),
        (["-f", "api=Fetch dealy=1s"], 'did you mean "delay"?'),
        (["-f", "api=Fetch error=NOT_LEADER"], 'did you mean "NOT_LEADER_OR_FOLLOWER"?'),
        (["-s", "kill-membre"], 'did you mean "kill-member"?'),
        (["-s", "kill-member", "-a", "mode=silent"], 'did you mean "silence"?'),
        (["-s", "missing.lua"], "cannot read the script missing.lua"),
        (["--instance", "2"], 'did you mean "--instances"?'),
        (["--session-timeout", "6"], "6s"),
        (["--stop-after-script"], "needs --script"),
        (["-b", "127.0.0.1:1"], "exclude each other"),
        (["-r", "/no/such/directory/file"], "cannot write the recording"),
        (["--ports", "9-1"], "range of ports"),
        (["--", "no-such-program"], "command not found"),
        (["--", "echo hello"], "without quotes"),
        (["--no-check", "no-storm,", "no-skps"], 'did you mean "no-skips"?'),
    ],
)
def test_a_mistake_is_one_line_before_anything_starts(options, complaint):
    result = kafault("run", "--local-cluster", *options, "--", "echo", "started")
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert complaint in line


@pytest.mark.parametrize(
    ("text", "mode", "complaint"),
    [
        (b"#!/bin/sh\r\necho started\r\n", 0o755, "Windows line endings"),
        (b"#! /no/such/python -u\n", 0o755, "names /no/such/python, which is not there"),
        (b"#!/bin/sh\necho started\n", 0o644, "chmod +x"),
    ],
)
def test_a_command_that_cannot_start_is_one_line(tmp_path, text, mode, complaint):
    command = tmp_path / "consumer"
    command.write_bytes(text)
    command.chmod(mode)
    result = kafault("run", "--local-cluster", "--", command)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert complaint in line


def test_a_list_may_have_spaces_after_its_commas_without_quotes(fake):
    result = kafault("run", "-b", "127.0.0.1:1,", fake.address, "sh", "-c", CLIENT)
    assert result.returncode == 0, result.stderr
    assert f"the cluster at 127.0.0.1:1,{fake.address}" in result.stderr


def test_help_and_version_work_as_words():
    assert kafault("help", "run").stdout == kafault("run", "--help").stdout != ""
    assert kafault("version").stdout == kafault("--version").stdout != ""


@pytest.mark.slow
def test_an_unreachable_cluster_is_one_line_and_leaves_no_recording(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        addresses = f"127.0.0.1:1,127.0.0.1:{silent.getsockname()[1]}"
        result = kafault("run", "-b", addresses, "-r", tmp_path / "r", "--", "echo", "started")
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert "127.0.0.1:1: Connection refused" in line
    assert "no answer within 5s" in line
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize("option", ["--listen=127.0.0.1:{0}", "--ports={0}-{0}"])
def test_a_busy_port_is_one_line(fake, option):
    result = kafault("run", "-b", fake.address, option.format(fake.port), "--", "true")
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert str(fake.port) in line
    assert "in use" in line
