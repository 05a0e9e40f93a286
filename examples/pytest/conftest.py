"""Copy this into your conftest.py. A test opts in by asking for the `kafault` fixture."""

import json
import os
import urllib.error
import urllib.parse
import urllib.request
import uuid

import pytest


def call(method, path, **fields):
    url = f"{os.environ['KAFAULT_CONTROL_URL']}/v1{path}?{urllib.parse.urlencode(fields)}"
    token = os.environ.get("KAFAULT_CONTROL_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, None, headers, method=method)
        ) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as refusal:
        pytest.fail(f"kafault: {json.load(refusal)['error']}")


class Kafault:
    """One test's own group, and the faults on it."""

    def __init__(self):
        self.bootstrap = os.environ["KAFKA_BOOTSTRAP_SERVERS"]
        self.group = f"test-{uuid.uuid4()}"
        self.scope = call("POST", "/scopes", groups=self.group)["id"]
        self.cursor = 0

    def kill(self, member, mode="evict"):
        self.cursor = call("POST", f"/groups/{self.group}/kill", member=member, mode=mode)["cursor"]

    def rule(self, **keys):
        return call("POST", "/rules", group=self.group, **keys)["id"]

    def await_hit(self, rule):
        call("GET", f"/rules/{rule}/await")

    def await_stable(self, members):
        """After a kill, this waits for the rebalance that it brings."""
        return call("GET", f"/groups/{self.group}/await", members=members, cursor=self.cursor)


@pytest.fixture
def kafault():
    if "KAFAULT_CONTROL_URL" not in os.environ:
        pytest.fail("run it as: kafault run --local-cluster --control 127.0.0.1:0 -- pytest")
    handle = Kafault()
    yield handle
    report = call("DELETE", f"/scopes/{handle.scope}")
    assert report["verdict"] == "pass", report["reasons"]
