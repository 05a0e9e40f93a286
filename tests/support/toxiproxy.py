"""Toxiproxy's own programs and clients."""

import functools
import sys

from kafka_artifacts import find_java, resolve
from support.clients import BUILT, DRIVERS, build_once, toolchain

SOURCES = DRIVERS / "toxiproxy"


@functools.cache
def program(name):
    """`server`, `cli`, or `toxiproxy` for the steps in main.go."""
    command = ["go", "build", "-buildvcs=false", "-o", f"{BUILT}/toxiproxy/", ".", "tool"]
    sources = [*SOURCES.glob("go.*"), SOURCES / "main.go"]
    build_once("toxiproxy", sources, lambda: toolchain("Toxiproxy", command, cwd=SOURCES))
    return BUILT / "toxiproxy" / name


def java_steps():
    jars = resolve("toxiproxy-java", ["eu.rekawek.toxiproxy:toxiproxy-java:2.1.11"])
    return [find_java(), "-cp", f"{jars}/*", SOURCES / "Steps.java"]


STEPS = {
    "go": lambda: [program("toxiproxy")],
    "java": java_steps,
    "python": lambda: [sys.executable, SOURCES / "steps.py"],
}
