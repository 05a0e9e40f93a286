"""Lets a test arm faults and wait on the group model step by step, through a script."""

from pathlib import Path

from support.waiting import PATIENCE, until
from support.wire import Wire

REMOTE_OPTIONS = ("-s", Path(__file__).with_suffix(".lua"), "--trust-script")


class Remote:
    """For a proxy started with REMOTE_OPTIONS. Its Lua has the group as `group`."""

    def __init__(self, proxy, group):
        self.proxy = proxy
        self.bootstrap = proxy.bootstrap
        self.orders = 0
        self.run(f'group = kf.group("{group}")')

    def _send(self, lua):
        with Wire(self.bootstrap, client_id="remote") as wire:
            wire.call("DescribeGroups", 0, Groups=[lua])

    def run(self, lua):
        self.orders += 1
        self._send(lua)
        done = f"order {self.orders} is done."
        until(
            lambda: any(done in line or "timed out" in line for line in self.proxy.errors),
            lambda: f"{lua}:\n{self.proxy.said}",
            2 * PATIENCE,
        )
        assert "timed out" not in self.proxy.said, self.proxy.said

    def holds(self, condition):
        self.run(f'kf.log("answer {self.orders}:", {condition} and "yes" or "no")')
        return f"answer {self.orders - 1}: yes" in self.proxy.said

    def await_stable(self, members):
        self.run(f'group:await_stable {{ members = {members}, within = "{PATIENCE}s" }}')

    def kill(self, name, mode):
        self.run(f'victim = group:member("{name}"); victim:kill {{ mode = "{mode}" }}')

    def revive(self):
        self.run("victim:revive()")

    def stop(self):
        self._send("")
        return self.proxy.stop()
