"""A proxy for each consumer, as on Kubernetes: one name finds them, and their clocks disagree."""

import json
import os
from pathlib import Path

import pytest

from support.clients import await_reading, toolchain
from support.control import ctl, ctl_json
from support.kafault import kafault
from support.matrix import in_matrix
from support.reports import causes, findings, only_group, owned_by

SKEWS = ("+0s", "+2s", "-2s")


def preloading(name, **variables):
    found = str(next(Path("/usr/lib").glob(f"*/{name}"), name))
    toolchain(name, ["ls", found])
    sanitizer = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    return os.environ | sanitizer | {"LD_PRELOAD": found} | variables


@pytest.fixture
def witness(proxy):
    """One proxy behind the sidecars, which sees the same run whole."""
    return proxy()


@pytest.fixture
def sidecars(serve, witness, tmp_path):
    """Three proxies, and the URL and environment with which ctl finds them all."""
    proxies, port = [], 0
    for number, skew in enumerate(SKEWS):
        clock = preloading(
            "faketime/libfaketime.so.1",
            FAKETIME=skew,
            FAKETIME_DONT_FAKE_MONOTONIC="1",
            NO_FAKE_STAT="1",
        )
        control = ("--control", f"127.0.0.{11 + number}:{port}")
        proxies.append(
            serve(
                "-b",
                witness.bootstrap,
                *control,
                "--record-dir",
                tmp_path / f"pod-{number}",
                env=clock,
            )
        )
        port = proxies[-1].await_line("control port").rpartition(":")[2]
    hosts = tmp_path / "hosts"
    hosts.write_text("".join(f"127.0.0.{11 + each} sidecars.test\n" for each in range(3)))
    names = preloading(
        "libnss_wrapper.so", NSS_WRAPPER_HOSTS=str(hosts), NSS_WRAPPER_DISABLE_DEEPBIND="1"
    )
    return proxies, f"http://sidecars.test:{port}", names


def owners_in_turn(group):
    owners = {}
    for span in group["ownership"]:
        owners.setdefault(span["partition"], []).append(span["member"])
    return owners


@pytest.mark.parametrize(
    ("library", "assignor", "mode"),
    [
        in_matrix("confluent", "range", "disconnect"),
        ("confluent", "cooperative", "evict"),
        ("franz-go", "server", "disconnect"),
    ],
)
def test_three_sidecars_tell_the_story_that_one_proxy_does(
    sidecars, witness, fleet, topic, group, tmp_path, library, assignor, mode
):
    proxies, url, names = sidecars
    consumers = []

    def settle(*members):
        await_reading(members, 6)
        assert ctl_json(url, "await", group, f"members={len(members)}", env=names)
        return {each.name: each.owned() for each in members}

    clocks = [each["cursor"] for each in ctl_json(url, "groups", env=names)]
    assert clocks[1] - clocks[0] > 1000 < clocks[0] - clocks[2]
    for number, sidecar in enumerate(proxies):
        consumers.append(fleet(sidecar.bootstrap, library, assignor=assignor).start(f"c{number}"))
        owned = settle(*consumers)
    c0, c1, c2 = consumers
    owner = f"owner:{topic.name}/{min(owned['c1'])}"
    (kill,) = ctl_json(url, "kill", group, owner, f"mode={mode}", env=names)
    assert (kill["member"], "127.0.0.12" in kill["proxy"]) == ("c1", True)
    assert ctl(url, "await", group, "members=3", "within=300ms", env=names).returncode == 1
    settle(c0, c2)
    assert ctl(url, "groups", env=names).stdout.count(group) == 3
    ctl_json(url, "revive", group, "c1", env=names)
    settle(c0, c1, c2)
    c0.stop()
    owned = settle(c1, c2)
    assert ctl(url, "dump", "-o", tmp_path / "dump", env=names).returncode == 0
    whole = only_group(witness.stop())

    result = kafault("check", tmp_path / "dump", "--format", "json")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    merged = only_group(report)
    assert not findings(report)
    assert {name: owned_by(merged, name) for name in owned} == owned
    assert owners_in_turn(merged) == owners_in_turn(whole)
    # Behind a sidecar, an eviction is only a leave.
    told = [(kind.replace("evicted", "left"), who) for kind, who in causes(merged["rebalances"])]
    assert told == causes(whole["rebalances"])
    assert (
        next(each["cause"]["member"] for each in merged["rebalances"] if each["cause"]["fault"])
        == "c1"
    )


def test_unrelated_runs_are_not_merged(proxy, fleet):
    recordings = []
    for name in ("c0", "c1"):
        through = proxy()
        consumer = fleet(through.bootstrap, "confluent").start(name)
        await_reading([consumer], 6)
        consumer.stop()
        through.stop()
        recordings.append(through.recording)
    for command in ("report", "check"):
        result = kafault(command, *recordings)
        assert (result.returncode, "are not of one run" in result.stderr) == (2, True)
    assert kafault("check", "--each", *recordings).returncode == 0
