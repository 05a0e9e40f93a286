"""Connect, MirrorMaker 2 and Flink, held to their own output and to Connect's status API."""

import contextlib
import dataclasses
import itertools
import json
import threading
import urllib.request

import pytest

from fleet.catalog import PLATFORMS, TROUBLES
from fleet.trial import run_trial

# Long enough for a worker to start a task, say so, and be asked.
LASTING_MS = 10_000


class StatusWatcher(threading.Thread):
    """Notes each connector and task that a worker's REST API has shown running, and where."""

    def __init__(self, folder):
        super().__init__(daemon=True)
        self.folder, self.seen, self.stopped = folder, set(), threading.Event()
        self.start()

    def run(self):
        while not self.stopped.wait(0.5):
            for each in self.folder.glob("*.url"):
                # A worker may be starting, frozen or dead.
                with contextlib.suppress(OSError, ValueError):
                    self.ask(each.read_text())

    def ask(self, worker):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{worker}connectors?expand=status", timeout=2) as response:
            connectors = json.load(response)
        for name, about in connectors.items():
            for each in (about["status"]["connector"], *about["status"]["tasks"]):
                if each["state"] == "RUNNING":
                    self.seen.add((name, each.get("id"), f"connect-{each['worker_id']}"))


def assert_connect_agrees(report, seen):
    (workers,) = (each for each in report["groups"] if each["protocol_type"] == "connect")
    lasted = {
        (each["connector"], each["task"], each["member"]): (each["to_ms"] or report["stop_ms"])
        - each["from_ms"]
        for each in workers["ownership"]
    }
    assert {each for each, ms in lasted.items() if ms > LASTING_MS} <= seen <= set(lasted)
    assert {each[:2] for each in seen} >= {("sink", 0), ("sink", 1), ("source", 0)}


@pytest.fixture
def assert_passes(cluster, upstream, tmp_path):
    def run(service, trouble):
        watcher = StatusWatcher(tmp_path)
        try:
            outcome = run_trial(cluster, upstream, tmp_path, service, TROUBLES[trouble])
        finally:
            watcher.stopped.set()
            watcher.join()
        print((tmp_path / "stderr.log").read_text(errors="replace")[-8000:])
        assert (outcome.status, outcome.agrees) == (0, True), outcome.summary
        assert outcome.counted["handled"] == outcome.counted["fed"] > 0
        if service.name == "connect":
            assert_connect_agrees(json.loads((tmp_path / "report.json").read_text()), watcher.seen)

    return run


@pytest.mark.parametrize(
    ("name", "trouble"),
    [
        pytest.param(*each, marks=() if each == ("connect", "crash") else pytest.mark.whole_fleet)
        for each in itertools.product(PLATFORMS, TROUBLES)
    ],
)
def test_it_passes_and_loses_nothing(assert_passes, name, trouble):
    assert_passes(PLATFORMS[name], trouble)


@pytest.mark.whole_fleet
@pytest.mark.parametrize("protocol", ["eager", "compatible"])
def test_connects_older_protocols(assert_passes, protocol):
    chosen = {"CONNECT_PROTOCOL": protocol}
    assert_passes(dataclasses.replace(PLATFORMS["connect"], environment=chosen), "crash")
