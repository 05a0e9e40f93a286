"""Each way in docs/install.md, and then its use by an ordinary user, with the source gone."""

import concurrent.futures
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from install.builds import build_all, shell
from kafka_artifacts import broker_libraries, find_java
from support.kafault import ROOT
from support.manual import shell_blocks
from support.programs import program

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
EXTRAS = [
    "share/man/man1/kafault-run.1*",
    "bin/kafault-make-certs",
    "share/bash-completion/completions/kafault",
    "share/zsh/*/_kafault",
    "share/doc/kafault/docs/faults.md",
]


@pytest.fixture(scope="module")
def shared():
    """Has the builds. Unlike pytest's own directories, any user can read it."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    with tempfile.TemporaryDirectory(prefix="kafault-installs-") as name:
        directory = Path(os.environ.get("KAFAULT_TEST_BUILDS", name))
        if directory == Path(name):
            build_all(directory)
        directory.chmod(0o755)
        shutil.copytree(broker_libraries(), directory / "kafka/libs")
        yield directory


@pytest.fixture(scope="module", autouse=True)
def first_command(shared):
    """What the README's first command says in the clone, which is then deleted."""
    said = shell(shell_blocks("README.md")[0].splitlines()[0], shared / "clone")
    shutil.rmtree(shared / "clone")
    return said


def demo(_):
    return "kafault demo", "its session expired"


def scenario(prefix):
    application = f"python3 -B {prefix}/share/kafault/launcher/demo_application.py"
    options = "--local-cluster -s missed-poll -a members=3 --stop-after-script"
    return f"kafault run {options} -- {application}", "did not poll in time"


def use(prefix, shared, *ways, extras=EXTRAS):
    """Each way starts a cluster, so only the build that differs most is used in both."""
    assert [each for each in extras if not any(prefix.glob(each))] == []
    home = Path(tempfile.mkdtemp(dir=shared))
    home.chmod(0o777)
    java_home = Path(find_java()).resolve().parents[1]
    variables = {"HOME": home, "TMPDIR": home, "PATH": f"{prefix}/bin:/usr/bin:/bin"}
    variables |= {"KAFKA_HOME": shared / "kafka", "JAVA_HOME": java_home}
    assert shell("kafault --version", home, NOBODY, **variables).startswith("kafault 0.")
    for way in ways:
        command, expected = way(prefix)
        assert expected in shell(command, home, NOBODY, **variables)
    # Each of the consumers is a grandchild, and names this directory.
    assert str(home) not in shell("ps -A -ww -o args=", home)


def test_the_readmes_first_command_explains_a_rebalance_and_distcheck_passes(first_command, shared):
    assert "its session expired" in first_command
    assert "ready for distribution" in (shared / "distcheck.log").read_text()


def from_a_clone(shared):
    use(shared / "from-clone/.local", shared, scenario)


def from_the_tarball_with_clang_and_no_autotools_or_linux_calls(shared):
    prefix = shared / "from-tarball/.local"
    calls = shell("nm -D bin/kafault", prefix)
    assert "splice" not in calls and "prctl" not in calls
    use(prefix, shared, demo, scenario)


def from_the_debian_package(shared):
    """It is unpacked apart, so as to leave the system's own packages alone."""
    program("dh")
    assert "Inst kafault" in shell("apt-get install --simulate --reinstall ./kafault_*.deb", shared)
    shell("dpkg-deb --extract kafault_*.deb from-package", shared)
    use(shared / "from-package/usr", shared, demo)


def from_the_wheel_that_pip_builds_from_a_git_url(shared):
    prefix = shared / "from-wheel"
    shell(f"/usr/bin/python3 -m venv {prefix}", shared)
    shell(f"{prefix}/bin/pip install *.whl pytest confluent-kafka==2.15.1", shared)
    (workload,) = prefix.glob("lib/*/site-packages/kafault/bin/kafault-workload")
    assert "kafault.libs/librdkafka" in shell(f"ldd {workload}", shared)
    example = shutil.copytree(ROOT / "examples/pytest", shared / "example")
    test = f"cp -r {example} . && ! pytest example && ls kafault-reports/*.html"
    use(prefix, shared, demo, lambda _: (test, "fail  no-loss"), extras=[])


WAYS = [
    from_the_wheel_that_pip_builds_from_a_git_url,
    from_the_tarball_with_clang_and_no_autotools_or_linux_calls,
    from_the_debian_package,
    from_a_clone,
]


@pytest.fixture(scope="module")
def uses(request, shared, first_command):
    """They wait for much of their time, so two go at once."""
    chosen = [each for each in request.session.items if each.originalname == "test_it_works"]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        yield {
            way: pool.submit(way, shared)
            for way in (each.callspec.params["way"] for each in chosen)
        }


@pytest.mark.parametrize("way", WAYS)
def test_it_works(uses, way):
    uses[way].result()
