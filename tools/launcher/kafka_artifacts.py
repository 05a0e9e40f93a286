"""Finds Apache Kafka's jars: under KAFKA_HOME, in the user's cache, or through Maven."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

KAFKA_VERSION = "4.4.0"
MINIMUM_JAVA = 17
JAVA_PLACES = (
    "usr/lib/jvm/*/bin/java",
    "opt/homebrew/opt/openjdk*/bin/java",
    "usr/local/opt/openjdk*/bin/java",
)
COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
LOGGER = "org.slf4j:slf4j-simple:1.7.36"
PROGRESS_SECONDS = 3


class LaunchError(Exception):
    """A failure that the user can act on; the message names the cause."""


def say(text: str) -> None:
    print(f"kafault: {text}", file=sys.stderr, flush=True)


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kafault"


def java_version(java: str) -> int:
    """0 for one that does not run, such as the stub that macOS has in place of Java."""
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    major = re.search(r'version "(?:1\.)?(\d+)', banner.stderr)
    return int(major[1]) if major else 0


def installed_javas() -> Iterator[str]:
    """The one on PATH, and then those that package managers install beside it."""
    if on_path := shutil.which("java"):
        yield on_path
    for pattern in JAVA_PLACES:
        yield from map(str, sorted(Path("/").glob(pattern), reverse=True))


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    named = shutil.which(str(Path(home, "bin", "java"))) if home else None
    problem = f"there is none under JAVA_HOME={home}" if home else "there is none on PATH"
    for java in filter(None, [named]) if home else installed_javas():
        if (version := java_version(java)) >= MINIMUM_JAVA:
            return java
        if version:
            problem = f"{java} is Java {version}, too old for Kafka"
    raise LaunchError(
        f"a local cluster needs Java, and {problem}: install Java {MINIMUM_JAVA} or later "
        "(Debian 12 and Ubuntu: openjdk-17-jre-headless; Homebrew: openjdk)"
    )


def broker_libraries() -> Path:
    """The directory of jars that runs brokers and Kafka's own tools."""
    home = os.environ.get("KAFKA_HOME")
    if not home:
        return release_libraries(KAFKA_VERSION)
    libraries = Path(home, "libs").absolute()
    if not any(libraries.glob("kafka_2.*.jar")):
        raise LaunchError(
            f"KAFKA_HOME={home} holds no libs/kafka_2.*.jar: "
            "point it at an unpacked Apache Kafka, or unset it"
        )
    return libraries


def release_libraries(version: str) -> Path:
    artifacts = [f"org.apache.kafka:{name}:{version}" for name in ("kafka_2.13", "kafka-tools")]
    return resolve(f"kafka-{version}", [*artifacts, LOGGER])


def client_libraries(version: str) -> Path:
    return resolve(f"kafka-clients-{version}", [f"org.apache.kafka:kafka-clients:{version}"])


def resolve(name: str, coordinates: Sequence[str]) -> Path:
    """Returns the cached jars of `coordinates` and what they need, downloading them once."""
    libraries = cache_directory() / name / "libs"
    if libraries.is_dir():
        return libraries
    libraries.parent.mkdir(parents=True, exist_ok=True)
    with (libraries.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not libraries.is_dir():
            # The rename keeps an interrupted download from looking like a whole one.
            with tempfile.TemporaryDirectory(dir=libraries.parent) as scratch:
                download(name, coordinates, Path(scratch))
                Path(scratch, "libs").rename(libraries)
    return libraries


def project_file(coordinates: Sequence[str]) -> str:
    template = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    dependencies = "".join(
        f"<dependency>{template.format(*each.split(':'))}</dependency>" for each in coordinates
    )
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{template.format('kafault', 'jars', '1')}"
        f"<packaging>pom</packaging><dependencies>{dependencies}</dependencies></project>"
    )


def download(name: str, coordinates: Sequence[str], scratch: Path) -> None:
    maven = shutil.which("mvn")
    if maven is None:
        raise LaunchError(
            f"downloading {name} needs Maven: install it (Debian: maven), "
            "or set KAFKA_HOME to an unpacked Apache Kafka"
        )
    say(f"downloading {name} with Maven, once, into {scratch.parent}")
    (scratch / "pom.xml").write_text(project_file(coordinates))
    command = [maven, "-B", COPY_GOAL, "-DincludeScope=runtime", "-DoutputDirectory=libs"]
    errors = []
    files, last_report = 0, time.monotonic()
    with subprocess.Popen(
        command,
        cwd=scratch,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                files += "Downloaded from" in line
                if "[ERROR]" in line:
                    errors.append(line.partition("[ERROR]")[2].strip())
                if time.monotonic() - last_report > PROGRESS_SECONDS:
                    say(f"downloading {name}: {files} files so far")
                    last_report = time.monotonic()
        except BaseException:
            process.kill()
            raise
    if process.returncode != 0:
        cause = errors[0] if errors else f"it exited with status {process.returncode}"
        raise LaunchError(f"Maven could not download {name}: {cause}")
    say(f"downloaded {name}: {len(list(scratch.glob('libs/*.jar')))} jars")
