"""Network namespaces that stand in for pods. Each has a link of its own to this one."""

import contextlib
import dataclasses
import os
import subprocess

from support.clients import toolchain


@dataclasses.dataclass
class Pod:
    name: str
    address: str
    gateway: str

    @property
    def prefix(self):
        return ("ip", "netns", "exec", self.name)


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


@contextlib.contextmanager
def pods(count):
    toolchain("a network namespace", ["unshare", "--net", "ip", "link"])
    with contextlib.ExitStack() as stack:
        made = []
        for number in range(count):
            # The range that is set aside for tests of networks.
            network = f"198.18.{os.getpid() % 256}"
            pod = Pod(
                f"kf{os.getpid()}n{number}", *(f"{network}.{4 * number + end}" for end in (2, 1))
            )
            ip(f"netns add {pod.name}")
            stack.callback(ip, f"netns delete {pod.name}")
            ip(f"link add name {pod.name} type veth peer name eth0 netns {pod.name}")
            stack.callback(ip, f"link delete {pod.name}")
            ip(f"address add {pod.gateway}/30 dev {pod.name}")
            ip(f"-n {pod.name} address add {pod.address}/30 dev eth0")
            for words in (
                f"link set {pod.name}",
                f"-n {pod.name} link set eth0",
                f"-n {pod.name} link set lo",
            ):
                ip(f"{words} up")
            made.append(pod)
        yield made
