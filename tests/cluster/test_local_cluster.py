"""--local-cluster, and the demo that runs on it."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kafka_artifacts import KAFKA_VERSION, release_libraries
from support.kafault import ROOT, kafault, report_of
from support.reports import fault_began_ms, only_group, rebalances_after
from support.routes import brokers_of

START_SECONDS = 240


@pytest.fixture
def environment(tmp_path):
    """Its own temporary directory, by which whatever a run leaves behind can be found."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    yield {**os.environ, "TMPDIR": str(scratch)}
    assert not list(scratch.iterdir())
    assert not [
        pid for pid in Path("/proc").glob("[0-9]*") if has_variable(pid, f"TMPDIR={scratch}")
    ]


def has_variable(process, variable):
    try:
        return variable.encode() in (process / "environ").read_bytes().split(b"\0")
    except OSError:
        return False


def test_the_demo_explains_a_kill_catches_a_loss_and_passes_its_fix(environment, tmp_path):
    result = kafault("demo", env=environment, cwd=tmp_path, timeout=2 * START_SECONDS)
    assert result.returncode == 0, result.stderr
    _, _, broken, fixed = re.split(r"kafault: demo \d of 3", " ".join(result.stderr.split()))
    assert re.search(r"FAIL after .* Records: [1-9]\d* lost", broken)
    assert re.search(r"never reached topic:shipped: .* committed them .* in rebalance", broken)
    assert re.search(r"PASS after .* Records: 0 lost, 0 duplicated and 0 pending", fixed)
    report = report_of(tmp_path / "kafault-demo.jsonl")
    (loss,) = rebalances_after(only_group(report), fault_began_ms(report))
    victim = loss["cause"]["member"]
    assert [each["from"] for each in loss["moved"]] == [victim, victim]
    assert [each["ms"] is not None for each in loss["paused"]] == [True] * 6
    _, _, told = result.stderr.partition(f"{victim} was lost: its session expired (inferred)")
    assert len(re.findall(rf"moved +orders/\d +{victim} -> c\d +paused \d", told)) == 2


def test_kafka_home_is_used_and_kill_9_still_removes_the_cluster(launch, environment, tmp_path):
    home = tmp_path / "kafka"
    home.mkdir()
    (home / "libs").symlink_to(release_libraries(KAFKA_VERSION))
    no_cache = {"KAFKA_HOME": str(home), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    through = launch("proxy", "--local-cluster", "-l", "127.0.0.1:0", env=environment | no_cache)
    assert [each["Rack"] for each in brokers_of(through.await_serving().bootstrap)] == ["az-1"]
    assert not list((tmp_path / "cache").rglob("*.jar"))
    through.kill()
    assert through.wait() == -signal.SIGKILL


def test_an_interrupted_start_removes_the_cluster(launch, environment):
    ran = launch("run", "--local-cluster=2", "--", "true", env=environment)
    ran.await_line("starting 2 local Kafka brokers", START_SECONDS)
    ran.popen.send_signal(signal.SIGINT)
    assert ran.wait() == 2
    assert "interrupted" in ran.errors[-1]


def test_a_signal_just_as_the_first_file_appears_leaves_nothing(environment):
    command = [sys.executable, ROOT / "tools/launcher/launch.py", "1"]
    scratch = Path(environment["TMPDIR"])
    for _ in range(10):
        with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE) as launcher:
            # The moment lasts microseconds.
            while not any(scratch.iterdir()):
                assert launcher.poll() is None
            launcher.send_signal(signal.SIGINT)
            assert launcher.wait(START_SECONDS) == 0
        assert not list(scratch.iterdir())


@pytest.mark.parametrize("variable", ["KAFKA_HOME", "JAVA_HOME"])
def test_a_wrong_home_is_one_line(environment, tmp_path, variable):
    result = kafault(
        "run", "--local-cluster", "--", "true", env=environment | {variable: str(tmp_path)}
    )
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert f"{variable}={tmp_path}" in line
