"""Runs the program under test."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from support.waiting import PATIENCE, Process

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("KAFAULT_PROGRAM", ROOT / "build" / "checked" / "kafault"))
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")
# For tests of memory: ASan otherwise keeps 256 MB of what was freed.
FEW_FREED_BYTES_KEPT = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1"}


def kafault(*arguments, **options):
    """Runs it to its end."""
    command = [str(each) for each in (PROGRAM, *arguments)]
    options.setdefault("timeout", PATIENCE)
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


def report_of(recording):
    result = kafault("report", recording, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def events_of(recording, kind):
    events = (json.loads(line) for line in Path(recording).read_text().splitlines())
    return [event for event in events if event["type"] == kind]


class Kafault(Process):
    """A `proxy` or `run` that has begun to serve, with a recording and a live report."""

    def __init__(self, command, directory, arguments, prefix=(), **options):
        directory.mkdir()
        self.recording = directory / "recording.jsonl"
        self.live_report = directory / "report.json"
        files = ("--record", self.recording, "--report", self.live_report)
        super().__init__([*prefix, PROGRAM, command, *files, *arguments], **options)

    def await_serving(self):
        self.bootstrap = re.search(r"listening on (\S+)", self.await_line("listening on"))[1]
        return self

    def stop(self):
        self.popen.send_signal(signal.SIGTERM)
        assert self.wait() == 0, self.said
        return self.report()

    def check(self, *options):
        """Judges the recording again. Returns the exit status and the report."""
        result = kafault("check", self.recording, "--format", "json", *options)
        return result.returncode, json.loads(result.stdout)

    def report(self):
        """The report of a finished run, which must be the same live and from the recording."""
        assert not SANITIZER_REPORT.search(self.said), self.said
        recorded = report_of(self.recording)
        assert recorded == json.loads(self.live_report.read_text())
        assert kafault("report", self.recording).stdout in self.said + "\n"
        return recorded

    def events(self, kind):
        return events_of(self.recording, kind)

    def logged(self):
        """What its script gave to kf.log."""
        return [each["text"] for each in self.events("note") if "source" in each]

    def peak_memory_mb(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024
