"""Builds by each way in docs/install.md, from one clone.

Run with a directory, it does so ahead of the tests, which find that in KAFAULT_TEST_BUILDS.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.kafault import ROOT
from support.manual import shell_blocks

CLONE, TARBALL, PACKAGE = shell_blocks("docs/install.md")

PIP = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "CFLAGS": "-O0"}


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


def build_from_tarball(shared):
    """With clang, and with no autotools and none of Linux's own calls."""
    absent = shared / "absent"
    absent.mkdir()
    for name in ("aclocal-1.16", "automake-1.16", "autoconf", "gcc", "python3", "java", "lua5.4"):
        (absent / name).symlink_to(shutil.which("false"))
    options = "--disable-linux-calls --enable-werror CC=clang CFLAGS=-O0"
    text = TARBALL.replace("./configure", f"./configure {options}")
    shell(text, shared, HOME=shared / "from-tarball", PATH=f"{absent}:{os.environ['PATH']}")
    shutil.rmtree(next(each for each in shared.glob("kafault-*") if each.is_dir()))


def build_all(shared):
    clone = shared / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), clone], check=True)
    shell(CLONE.replace("$HOME", str(shared / "from-clone")), clone)
    checked = shell("make distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0", clone)
    (shared / "distcheck.log").write_text(checked)
    if shutil.which("dh"):
        shell(PACKAGE, clone, DEB_BUILD_OPTIONS=f"nocheck parallel={os.cpu_count()}")
    shell(f"pip wheel --no-deps --wheel-dir {shared} git+{clone.as_uri()}", shared, **PIP)
    for each in [*clone.glob("build/*.tar.gz"), *clone.glob("build/kafault_*.deb")]:
        shutil.move(each, shared)
    build_from_tarball(shared)


if __name__ == "__main__":
    build_all(Path(sys.argv[1]))
