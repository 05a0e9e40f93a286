"""Finds and runs the program that the wheel holds."""

import os
import signal
import sys
from pathlib import Path


def path() -> str:
    return os.environ.get("KAFAULT_PROGRAM") or str(Path(__file__).parent / "bin" / "kafault")


def main() -> None:
    # Python ignores these, and kafault's command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path(), [path(), *sys.argv[1:]])
