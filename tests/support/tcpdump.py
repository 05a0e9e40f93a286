"""Real captures, of a proxy's ports on loopback."""

import signal

import pytest

from support.programs import program
from support.routes import brokers_of
from support.topics import poll_cluster, unique
from support.waiting import Process, until
from support.wire import Wire, split_address


class Tcpdump(Process):
    def __init__(self, bootstrap, path, *options):
        self.bootstrap, self.path = bootstrap, path
        ports = {split_address(bootstrap)[1], *(each["Port"] for each in brokers_of(bootstrap))}
        wanted = " or ".join(f"tcp port {each}" for each in ports)
        at_once = ("--immediate-mode", "--packet-buffered", "--buffer-size=131072")
        super().__init__([program("tcpdump"), "-i", "lo", *at_once, *options, "-w", path, wanted])
        until(lambda: "listening on" in self.said or not self.open_streams, "tcpdump's start")
        if "permission" in self.said:
            pytest.skip("this user may not capture packets")
        self.await_line("listening on")

    def stop(self):
        """Waits until the file has all that was sent so far."""
        last = unique("last")
        with Wire(self.bootstrap, last) as wire:
            wire.call("ApiVersions", 0)
        poll_cluster(lambda: last.encode() in self.path.read_bytes(), "the last packet")
        self.popen.send_signal(signal.SIGINT)
        assert self.wait() == 0, self.said
        assert "0 packets dropped by kernel" in self.errors
        return self.path
