"""Each way in docs/install.md, and then its use by an ordinary user, with the source gone."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from kafka_artifacts import broker_libraries, find_java
from support.kafault import ROOT
from support.manual import shell_blocks
from support.programs import program

CLONE, TARBALL, PACKAGE = shell_blocks("docs/install.md")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
EXTRAS = [
    "share/man/man1/kafault-run.1*",
    "share/bash-completion/completions/kafault",
    "share/zsh/*/_kafault",
    "share/doc/kafault/docs/faults.md",
]


def shell(text, directory, user=(), **variables):
    jobs = {"MAKEFLAGS": f"-j{os.cpu_count()}"}
    result = subprocess.run(
        ["bash", "-ec", text],
        cwd=directory,
        env=os.environ | jobs | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1200,
        check=False,
        **dict(user),
    )
    assert result.returncode == 0, result.stdout[-6000:]
    return result.stdout


@pytest.fixture(scope="module")
def shared():
    """Unlike pytest's own directories, any user can read it."""
    with tempfile.TemporaryDirectory(prefix="kafault-installs-") as name:
        Path(name).chmod(0o755)
        shutil.copytree(broker_libraries(), Path(name, "kafka/libs"))
        yield Path(name)


@pytest.fixture(scope="module")
def made(shared):
    """Everything is made from one clone, which is then deleted."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    clone = shared / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), clone], check=True)
    demo = shell(shell_blocks("README.md")[0].splitlines()[0], clone)
    shell(CLONE.replace("$HOME", str(shared / "from-clone")), clone)
    checked = shell("make distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0", clone)
    if shutil.which("dh"):
        shell(PACKAGE, clone, DEB_BUILD_OPTIONS=f"nocheck parallel={os.cpu_count()}")
    for each in [*clone.glob("build/*.tar.gz"), *clone.glob("build/kafault_*.deb")]:
        shutil.move(each, shared)
    shutil.rmtree(clone)
    return {"demo": demo, "distcheck": checked}


def use(prefix, shared):
    assert [each for each in EXTRAS if not any(prefix.glob(each))] == []
    home = Path(tempfile.mkdtemp(dir=shared))
    home.chmod(0o777)
    java_home = Path(find_java()).resolve().parents[1]
    variables = {"HOME": home, "TMPDIR": home, "PATH": f"{prefix}/bin:/usr/bin:/bin"}
    variables |= {"KAFKA_HOME": shared / "kafka", "JAVA_HOME": java_home}
    assert shell("kafault --version", home, NOBODY, **variables).startswith("kafault 0.")
    assert "its session expired" in shell("kafault demo", home, NOBODY, **variables)

    application = f"python3 -B {prefix}/share/kafault/launcher/demo_application.py"
    options = "--local-cluster -s missed-poll -a members=3 --stop-after-script"
    scenario = f"kafault run {options} -- {application}"
    assert "did not poll in time" in shell(scenario, home, NOBODY, **variables)
    # Each of the consumers is a grandchild, and names this directory.
    assert str(home) not in shell("ps -A -ww -o args=", home)


def test_the_readmes_first_command_explains_a_rebalance_and_distcheck_passes(made):
    assert "its session expired" in made["demo"]
    assert "ready for distribution" in made["distcheck"]


@pytest.mark.usefixtures("made")
def test_from_a_clone(shared):
    use(shared / "from-clone/.local", shared)


@pytest.mark.usefixtures("made")
def test_from_the_tarball_with_clang_and_no_autotools_or_linux_calls(shared):
    absent = shared / "absent"
    absent.mkdir()
    for name in ("aclocal-1.16", "automake-1.16", "autoconf", "gcc", "python3", "java", "lua5.4"):
        (absent / name).symlink_to(shutil.which("false"))
    options = f"--disable-linux-calls --enable-werror CC={program('clang')} CFLAGS=-O0"
    text = TARBALL.replace("./configure", f"./configure {options}")
    shell(text, shared, HOME=shared / "from-tarball", PATH=f"{absent}:{os.environ['PATH']}")
    shutil.rmtree(next(each for each in shared.glob("kafault-*") if each.is_dir()))
    prefix = shared / "from-tarball/.local"
    calls = shell("nm -D bin/kafault", prefix)
    assert "splice" not in calls and "prctl" not in calls
    use(prefix, shared)


@pytest.mark.usefixtures("made")
def test_from_the_debian_package(shared):
    """It is unpacked apart, so as to leave the system's own packages alone."""
    program("dh")
    assert "Inst kafault" in shell("apt-get install --simulate --reinstall ./kafault_*.deb", shared)
    shell("dpkg-deb --extract kafault_*.deb from-package", shared)
    use(shared / "from-package/usr", shared)
