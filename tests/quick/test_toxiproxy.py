"""Toxiproxy's API, and toxics on single calls to a fake broker."""

import select

import pytest

from support.waiting import now_ms
from support.wire import Wire, is_refused

TOXICS = "/proxies/kafka/toxics"


@pytest.fixture
def poisoned(controlled, fake):
    """A connection under a toxic, and a call on it whose answer has over 20,000 bytes."""
    through, control = controlled()
    fake.answers["Fetch"] = lambda _: {"Responses": [{"Partitions": [{"Records": b"x" * 20_000}]}]}
    with Wire(through.bootstrap) as wire:
        wire.call("ApiVersions", 0)

        def poison(kind, stream="downstream", **attributes):
            control.post(TOXICS, name="it", type=kind, stream=stream, attributes=attributes)
            wire.send("Fetch", 12)
            return wire, control

        yield poison


@pytest.mark.parametrize(
    ("kind", "stream", "attributes"),
    [
        ("latency", "upstream", {"latency": 400, "jitter": 100}),
        ("bandwidth", "downstream", {"rate": 50}),
        ("slicer", "downstream", {"average_size": 500, "size_variation": 100, "delay": 10_000}),
    ],
)
def test_toxics_that_slow_leave_the_bytes_whole(poisoned, kind, stream, attributes):
    began_ms = now_ms()
    wire, _ = poisoned(kind, stream, **attributes)
    assert b"x" * 20_000 in wire.receive_bytes()
    assert now_ms() - began_ms >= 290


def test_limit_data_cuts_at_its_byte(poisoned):
    wire, _ = poisoned("limit_data", bytes=1234)
    assert len(wire.reader.read()) == 1234


def test_reset_peer_resets(poisoned):
    wire, _ = poisoned("reset_peer", timeout=50)
    with pytest.raises(ConnectionResetError):
        wire.reader.read()


def test_timeout_passes_nothing_and_closes_when_removed(poisoned):
    wire, control = poisoned("timeout", timeout=0)
    control.get("/v1/rules/1/await", hits=2)
    control.delete(f"{TOXICS}/it")
    assert wire.is_closed()


def test_slow_close_keeps_the_brokers_close_from_the_client(poisoned, fake):
    wire, _ = poisoned("slow_close", delay=400)
    wire.receive_bytes()
    began_ms = now_ms()
    fake.answers["ListGroups"] = fake.hang_up
    wire.send("ListGroups", 0)
    assert wire.is_closed()
    assert now_ms() - began_ms >= 395


def test_toxicity_picks_connections(controlled):
    through, control = controlled("--seed", "1")
    control.post(TOXICS, type="reset_peer", toxicity=0.5)
    refused = sum(is_refused(through.bootstrap) for _ in range(40))
    assert 8 <= refused <= 32


def test_mistakes_get_toxiproxys_statuses(controlled):
    _, control = controlled()
    control.post(TOXICS, type="latency")
    assert control.refusal("POST", TOXICS, type="latency")[0] == 409
    assert control.refusal("POST", TOXICS, type="lag")[0] == 400
    assert control.refusal("GET", f"{TOXICS}/none")[0] == 404
    assert control.refusal("GET", "/proxies/redis")[0] == 404
    assert control.refusal("POST", "/proxies", name="kafka", listen="127.0.0.1:1") == (
        400,
        "listen",
    )
    control.delete("/proxies/kafka")
    assert control.get("/proxies") == {}
    assert control.post("/proxies", name="kafka")["toxics"] == []


def test_a_bandwidth_of_zero_passes_nothing_until_it_is_removed(poisoned):
    wire, control = poisoned("bandwidth", rate=0)
    assert select.select([wire.socket], [], [], 0.3)[0] == []
    control.delete(f"{TOXICS}/it")
    assert b"x" * 20_000 in wire.receive_bytes()
