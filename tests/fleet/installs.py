"""Installs each framework once, and gives the command that runs its service."""

import functools
import hashlib
import shutil
import sys
from pathlib import Path

from kafka_artifacts import KAFKA_VERSION, LOGGER, find_java, resolve
from kafka_cluster import QUICK_START_FLAGS
from support.clients import toolchain
from zoo.releases import install_once, run

SOURCES = Path(__file__).parent / "services"
SPRING = "org.springframework.boot:spring-boot-starter-kafka:4.2.1"
STREAMS = f"org.apache.kafka:kafka-streams:{KAFKA_VERSION}"
CONNECT = [f"org.apache.kafka:connect-{each}:3.9.1" for each in ("runtime", "file", "mirror")]
FLINK = [
    "org.apache.flink:flink-connector-kafka:5.0.0-2.2",
    *(f"org.apache.flink:flink-{each}:2.2.1" for each in ("clients", "connector-base")),
]


def with_pip(name):
    requirements = SOURCES / name / "requirements.txt"

    def install(directory):
        pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:"]
        run(name, [*pip, "--target", directory, "--requirement", requirements])

    directory = install_once(f"fleet-{name}", [requirements], install)
    # -S hides the tests' own packages. Standard output is left buffered, as a user's would be.
    python = ["env", "-u", "PYTHONUNBUFFERED", f"PYTHONPATH={directory}", sys.executable, "-BS"]
    return [*python, SOURCES / name / "service.py"]


def with_maven(coordinates, name):
    source = SOURCES / name / "Service.java"
    toolchain(name, ["javac", "-version"])
    # Maven's downloads are kept by name, so other versions need another.
    digest = hashlib.sha256(" ".join(coordinates).encode()).hexdigest()[:8]
    jars = f"{resolve(f'fleet-{name}-{digest}', coordinates)}/*"

    def install(directory):
        lint = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none"]
        run(name, ["javac", *lint, "-cp", jars, "-d", directory, source])

    directory = install_once(f"fleet-{name}", [source], install)
    return [find_java(), *QUICK_START_FLAGS, "-cp", f"{directory}:{jars}", "fleet.Service"]


def built_in_a_copy(name, steps):
    def install(directory):
        shutil.copytree(SOURCES / name, directory, dirs_exist_ok=True)
        for step in steps:
            run(name, step, cwd=directory)

    return install_once(f"fleet-{name}", list((SOURCES / name).iterdir()), install)


def with_go(name):
    # This fails too where Go is older than go.mod asks.
    toolchain(name, ["go", "list", "-m"], cwd=SOURCES / name)
    return [built_in_a_copy(name, [["go", "vet"], ["go", "build", "-buildvcs=false"]]) / "service"]


def with_npm(name):
    toolchain(name, ["npm", "--version"])
    steps = [["npm", "install", "--no-audit", "--no-fund"], ["node_modules/.bin/tsc"]]
    return ["node", built_in_a_copy(name, steps) / "main.js"]


INSTALLERS = {
    "confluent": with_pip,
    "connect": functools.partial(with_maven, CONNECT),
    "faststream": with_pip,
    "faust": with_pip,
    "flink": functools.partial(with_maven, FLINK),
    "nest": with_npm,
    "quix": with_pip,
    "spring": functools.partial(with_maven, [SPRING]),
    "streams": functools.partial(with_maven, [STREAMS, LOGGER]),
    "watermill": with_go,
}


@functools.cache
def command_of(program):
    return INSTALLERS[program](program)
