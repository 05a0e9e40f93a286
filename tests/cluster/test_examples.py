"""Each example catches its sample application's bug, and passes once its patch is applied."""

import shutil
import subprocess
import sys

import pytest

from support.clients import toolchain
from support.control import CONTROL
from support.kafault import ROOT

FIRST_BUILD_SECONDS = 600


@pytest.mark.parametrize(
    ("name", "command", "symptom"),
    [
        ("pytest", [sys.executable, "-m", "pytest"], "orders were never shipped"),
        ("go", ["go", "test", "-count=1", "-timeout=2m"], "one payment was charged 2 times"),
        ("junit", ["mvn", "-B", "-q", "test"], "charged ==> expected: <1> but was: <2>"),
    ],
    ids=["pytest", "go", "junit"],
)
def test_it_fails_until_the_bug_is_fixed(launch, upstream, tmp_path, name, command, symptom):
    toolchain(name, [command[0], "version" if name == "go" else "--version"])
    copy = shutil.copytree(ROOT / "examples" / name, tmp_path / name)

    def run():
        tests = launch("run", *upstream, *CONTROL, "--", *command, cwd=copy)
        return tests.wait(FIRST_BUILD_SECONDS), "\n".join(tests.output)

    status, output = run()
    assert (status, symptom in output) == (1, True), output
    subprocess.run(["patch", "-p1", "-i", "fix.patch"], cwd=copy, check=True)
    status, output = run()
    assert status == 0, output
