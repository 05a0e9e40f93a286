"""Tests wait on events: whatever collects output announces it, and waiters look again."""

import contextlib
import subprocess
import threading
import time

PATIENCE = 60
_changed = threading.Condition()


def now_ms():
    return time.time_ns() // 10**6


@contextlib.contextmanager
def announce():
    with _changed:
        yield
        _changed.notify_all()


def until(condition, what, seconds=PATIENCE):
    with _changed:
        result = _changed.wait_for(condition, seconds)
    assert result, f"timed out waiting for {what() if callable(what) else what}"
    return result


class Process:
    """A child whose lines of output are collected as they come."""

    def __init__(self, command, **options):
        self.command = [str(each) for each in command]
        options.setdefault("stdin", subprocess.DEVNULL)
        self.popen = subprocess.Popen(
            self.command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            **options,
        )
        self.pid = self.popen.pid
        self.output, self.errors = [], []
        self.open_streams = 2
        for stream, take in (
            (self.popen.stdout, self.take_output),
            (self.popen.stderr, self.errors.append),
        ):
            threading.Thread(target=self._collect, args=(stream, take), daemon=True).start()

    def take_output(self, line):
        self.output.append(line)

    def _collect(self, stream, take):
        with stream:
            for line in stream:
                with announce():
                    take(line.rstrip("\n"))
        with announce():
            self.open_streams -= 1

    @property
    def said(self):
        return "\n".join(self.errors)

    def await_line(self, part, seconds=PATIENCE):
        def find():
            return next((line for line in self.errors + self.output if part in line), None)

        until(
            lambda: find() or not self.open_streams, lambda: f"{part!r} in:\n{self.said}", seconds
        )
        assert find(), f"it ended without saying {part!r}:\n{self.said}"
        return find()

    def wait(self, seconds=PATIENCE):
        until(
            lambda: not self.open_streams,
            lambda: f"the end of {self.command}:\n{self.said}",
            seconds,
        )
        return self.popen.wait(PATIENCE)

    def kill(self):
        self.popen.kill()
        self.popen.wait()
