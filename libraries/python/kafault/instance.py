"""One process of the service under test."""

import contextlib
import fcntl
import os
import signal
import struct
import subprocess
import sys
import termios
import threading
import tty
from collections.abc import Callable, Mapping, Sequence

GRACE_SECONDS = 10
WIDE_TERMINAL = (50, 1000)


class Instance:
    """It gets a terminal, so that it writes by the line and a crash loses none of its output."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        on_line: Callable[[bytes], None],
    ) -> None:
        ours, its = os.openpty()
        tty.setraw(its)
        fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("4H", *WIDE_TERMINAL, 0, 0))
        try:
            self.process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=its,
                start_new_session=True,
            )
        finally:
            os.close(its)
        self.was_ended = False
        self._reader = threading.Thread(target=self._read, args=(ours, on_line), daemon=True)
        self._reader.start()

    @staticmethod
    def _read(terminal: int, on_line: Callable[[bytes], None]) -> None:
        # On Linux, a terminal's end is an error.
        with os.fdopen(terminal, "rb") as lines, contextlib.suppress(OSError):
            for line in lines:
                on_line(line)
                sys.stdout.write(line.decode(errors="replace"))

    def has_process(self, pid: int) -> bool:
        try:
            return os.getsid(pid) == self.process.pid
        except OSError:
            return False

    def _signal(self, number: signal.Signals) -> None:
        self.was_ended = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def crash(self) -> None:
        """Kills it and its children with SIGKILL."""
        self._signal(signal.SIGKILL)
        self.process.wait()
        self._reader.join(GRACE_SECONDS)

    def stop(self) -> None:
        """Sends SIGTERM, and SIGKILL if it has not ended within ten seconds."""
        if self.was_ended:
            return
        self._signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        self.crash()
