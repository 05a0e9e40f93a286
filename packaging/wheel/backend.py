"""Builds the wheel for pip: the programs with their libraries and data, and the pytest plugin."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"AC_INIT\(\[kafault\], \[(.*)\]", (SOURCE / "configure.ac").read_text())[0]
METADATA = f"""Metadata-Version: 2.4
Name: kafault
Version: {VERSION}
Summary: Finds out whether a Kafka service loses, repeats or stalls on records
License-Expression: Apache-2.0
Requires-Python: >=3.10
Classifier: Framework :: Pytest
"""
ENTRY_POINTS = """[console_scripts]
kafault = kafault.program:main

[pytest11]
kafault = kafault.plugin
"""


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def recent_librdkafka() -> Path:
    """From Confluent's own wheel, since a system's may be too old for SCRAM on Kafka 4."""
    files = metadata.files("confluent-kafka") or []
    return next(Path(each.locate()) for each in files if each.name.startswith("librdkafka"))


def install_programs(package: Path, scratch: Path) -> None:
    library = recent_librdkafka()
    linking = f"RDKAFKA_LIBS={library} -Wl,-rpath,{library.parent}"
    build = 'source "$0"; need_build_tools; install_missing; build_in "$@"'
    objects = os.path.relpath(scratch / "objects", SOURCE)
    run(
        "bash", "-ec", build, SOURCE / "tools/lib/setup.sh", objects, f"--prefix={package}", linking
    )
    run("make", "-C", scratch / "objects", "install-strip")


def build_wheel(wheel_directory: str, *_: object, **__: object) -> str:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        package, about = scratch / "tree/kafault", scratch / f"tree/kafault-{VERSION}.dist-info"
        sources = SOURCE / "libraries/python/kafault"
        shutil.copytree(sources, package, ignore=shutil.ignore_patterns("__pycache__"))
        install_programs(package, scratch)
        tag = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
        about.mkdir()
        (about / "METADATA").write_text(METADATA)
        (about / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
        (about / "entry_points.txt").write_text(ENTRY_POINTS)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", scratch, package.parent)
        repair = ("-m", "auditwheel", "repair", "--wheel-dir", scratch / "whole")
        run(sys.executable, *repair, next(scratch.glob("*.whl")))
        (wheel,) = (scratch / "whole").iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name
