"""Installs a client's release once, and gives the command that runs its consumer on it."""

import functools
import shutil
import subprocess
import sys

from kafka_artifacts import client_libraries, find_java
from kafka_cluster import QUICK_START_FLAGS
from support.clients import BUILT, DRIVERS, build_once, toolchain
from zoo.entries import ZOO


def install_once(name, sources, install):
    directory = BUILT / name

    def afresh():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        install(directory)

    build_once(name, sources, afresh)
    return directory


def run(client, command, **options):
    """Only a missing toolchain may skip a client: a consumer that does not build is a failure."""
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, f"installing {client}: {result.stdout}{result.stderr}"


def with_pip(client, release):
    def install(directory):
        pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:"]
        run(client, [*pip, "--target", directory, f"{client}=={release}"])

    directory = install_once(f"zoo-{client}-{release}", [], install)
    # -S hides the release that the other tests use.
    return ["env", f"PYTHONPATH={directory}", sys.executable, "-Su", ZOO / client / "consumer.py"]


def with_npm(client, release):
    def install(directory):
        npm = ["npm", "install", "--no-audit", "--no-fund", "--prefix", directory]
        run(client, [*npm, f"{client}@{release}"])

    toolchain(client, ["npm", "--version"])
    directory = install_once(f"zoo-{client}-{release}", [], install)
    return ["env", f"NODE_PATH={directory}/node_modules", "node", ZOO / client / "consumer.js"]


def with_go(module, client, release):
    source = ZOO / client / "consumer.go"

    def install(directory):
        shutil.copy(source, directory)
        for step in (
            ["mod", "init", "consumer"],
            ["get", f"{module}@{release}"],
            ["mod", "tidy"],
            ["vet"],
            ["build", "-buildvcs=false"],
        ):
            run(client, ["go", *step], cwd=directory)

    # This fails too where Go is older than the other tests' clients need.
    toolchain(client, ["go", "list", "-m"], cwd=DRIVERS / "go")
    return [install_once(f"zoo-{client}-{release}", [source], install) / "consumer"]


def with_maven(client, release):
    source = ZOO / client / "Consumer.java"
    toolchain(client, ["javac", "-version"])
    jars = f"{client_libraries(release)}/*"

    def install(directory):
        lint = ["-Xlint:all,-path,-classfile", "-Werror"]
        run(client, ["javac", *lint, "-cp", jars, "-d", directory, source])

    directory = install_once(f"zoo-{client}-{release}", [source], install)
    return [find_java(), *QUICK_START_FLAGS, "-cp", f"{directory}:{jars}", "Consumer"]


INSTALLERS = {
    "aiokafka": with_pip,
    "confluent-kafka": with_pip,
    "franz-go": functools.partial(with_go, "github.com/twmb/franz-go"),
    "java": with_maven,
    "kafka-go": functools.partial(with_go, "github.com/segmentio/kafka-go"),
    "kafka-python": with_pip,
    "kafkajs": with_npm,
    "sarama": functools.partial(with_go, "github.com/IBM/sarama"),
}


def consumer_command(client, release):
    return INSTALLERS[client](client, release)
