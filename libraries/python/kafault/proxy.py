"""One proxy for a whole test session, whichever of its processes needs it first."""

import contextlib
import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from kafault import program
from kafault.control import Control, KafaultError

POLL_SECONDS = 0.05


@contextlib.contextmanager
def session_directory() -> Iterator[Path]:
    """The proxy reads a pipe in it, and so stops when this process ends, however that is."""
    directory = Path(tempfile.mkdtemp(prefix="kafault-pytest-"))
    os.mkfifo(directory / "input")
    writer = os.open(directory / "input", os.O_RDWR)
    try:
        yield directory
    finally:
        os.close(writer)
        # The proxy and its cluster keep this lock for as long as they run.
        with (directory / "log").open("a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
        shutil.rmtree(directory)


def start(directory: Path, options: Sequence[str]) -> None:
    ready = directory / "ready.json"
    ports = ("--listen", "127.0.0.1:0", "--control", "127.0.0.1:0")
    command = [program.path(), "proxy", *ports, "--stop-at-eof", "--ready-file", str(ready)]
    with (directory / "input").open("rb") as pipe, (directory / "log").open("w") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        streams = ((pipe, 0), (log, 1), (log, 2))
        actions = [(os.POSIX_SPAWN_DUP2, each.fileno(), number) for each, number in streams]
        pid = os.posix_spawn(command[0], [*command, *options], os.environ, file_actions=actions)
    while not ready.exists() and not os.waitpid(pid, os.WNOHANG)[0]:
        time.sleep(POLL_SECONDS)


def shared_proxy(directory: Path, options: Sequence[str]) -> Control:
    ready, log = directory / "ready.json", directory / "log"
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not log.exists():
            start(directory, options)
    if not ready.exists():
        raise KafaultError(f"the proxy is not running:\n{log.read_text(errors='replace')}")
    addresses = json.loads(ready.read_text())
    return Control(addresses["control"], addresses["bootstrap"])
