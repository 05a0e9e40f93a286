"""Each example catches its sample service's bug, and passes once its patch is applied."""

import os
import shutil
import subprocess
import sys

import pytest

from support.clients import toolchain
from support.kafault import PROGRAM, ROOT
from support.wire import is_refused

FIRST_BUILD_SECONDS = 600
PYTEST = [sys.executable, "-m", "pytest", "-p", "kafault.plugin"]


@pytest.fixture
def run(cluster):
    variables = {"KAFAULT_PROGRAM": str(PROGRAM), "KAFAULT_BOOTSTRAP": cluster.bootstrap}
    environment = os.environ | variables | {"PYTHONPATH": str(ROOT / "libraries/python")}

    def to_the_end(command, directory):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(
            command, cwd=directory, env=environment, timeout=FIRST_BUILD_SECONDS, **streams
        )
        return result.returncode, result.stdout

    return to_the_end


@pytest.mark.parametrize(
    ("name", "command", "check"),
    [
        ("pytest", PYTEST, "no-loss"),
        ("go", ["go", "test", "-count=1", "-timeout=2m"], "no-duplicates"),
        ("junit", ["mvn", "-B", "-q", "test"], "no-duplicates"),
    ],
    ids=["pytest", "go", "junit"],
)
def test_it_fails_until_the_bug_is_fixed(run, tmp_path, name, command, check):
    toolchain(name, [command[0], "version" if name == "go" else "--version"])
    copy = shutil.copytree(ROOT / "examples" / name, tmp_path / "examples" / name)
    libraries = shutil.copytree(ROOT / "libraries", tmp_path / "libraries")
    if name == "junit":
        status, output = run(["mvn", "-B", "-q", "install"], libraries / "junit")
        assert status == 0, output

    status, output = run(command, copy)
    assert (status, f"fail  {check}" in output) == (1, True), output
    assert any(copy.glob("**/kafault-reports/*.html"))
    subprocess.run(["patch", "-p1", "-i", "fix.patch"], cwd=copy, check=True)
    status, output = run(command, copy)
    assert status == 0, output


SHARING = """
import sys

import pytest

SERVICE = [sys.executable, "shipping.py", "{topic}", "{group}"]


def begin(kafault, name):
    print(kafault.bootstrap, file=open(name, "w"))
    kafault.feed()
    instances = kafault.start(SERVICE, instances=2)
    kafault.await_stable(members=2)
    kafault.await_handled()
    return instances


def test_scenario(kafault):
    begin(kafault, "one")
    kafault.scenario("kill-member", mode="evict", members=2)
    kafault.await_caught_up()


@pytest.mark.kafault(max_rebalances=0)
def test_budget(kafault):
    kafault.evict(begin(kafault, "other")[1])
    kafault.await_stable(members=1)
"""


def test_workers_share_one_proxy_which_ends_with_them_and_a_finding_is_a_failure(run, tmp_path):
    copy = shutil.copytree(ROOT / "examples/pytest", tmp_path / "pytest")
    subprocess.run(["patch", "-p1", "-i", "fix.patch"], cwd=copy, check=True)
    (copy / "test_shipping.py").write_text(SHARING)
    _, output = run([*PYTEST, "--numprocesses=2"], copy)
    assert "1 failed, 1 passed in" in output, output
    assert "fail  max-rebalances" in output
    assert (copy / "one").read_text() == (copy / "other").read_text()
    assert is_refused((copy / "one").read_text().strip())
