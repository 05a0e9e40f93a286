"""Toxiproxy's API, through its real clients, on the connections of every broker."""

import subprocess

import pytest

from support import toxiproxy
from support.clients import await_reading
from support.routes import node_address
from support.waiting import Process, now_ms, until
from support.wire import Wire, call

TOXICS = "/proxies/kafka/toxics"


def elapsed_ms(action):
    began_ms = now_ms()
    action()
    return now_ms() - began_ms


def is_refused(address):
    try:
        with Wire(address) as wire:
            wire.send("Metadata", 12)
            return wire.is_closed()
    except ConnectionError:
        return True


@pytest.mark.parametrize("language", toxiproxy.STEPS)
def test_the_real_clients_shape_a_brokers_own_port(controlled, processes, language):
    through, control = controlled("-f", "api=DescribeAcls delay=1s")
    broker = node_address(through.bootstrap, 2)
    steps = Process([*toxiproxy.STEPS[language](), control.address], stdin=subprocess.PIPE)
    processes.append(steps)

    def go_on():
        print(file=steps.popen.stdin, flush=True)

    steps.await_line("slow 1")
    assert elapsed_ms(lambda: call(broker, "Metadata", 12, Topics=[])) >= 300
    go_on()
    steps.await_line("disabled 0")
    assert is_refused(broker)
    go_on()
    steps.await_line("reset 0")
    assert call(broker, "Metadata", 12, Topics=[])["Brokers"]
    go_on()
    assert steps.wait() == 0
    assert [each["rule"]["api"] for each in control.get("/v1/rules")["rules"]] == ["DescribeAcls"]


def test_toxiproxy_cli_cuts_off_a_consumer(controlled, fleet):
    through, control = controlled()
    c0 = fleet(through.bootstrap, "franz-go").start("c0")
    await_reading([c0], 6)

    def cli(*words):
        command = [toxiproxy.program("cli"), "--host", control.url, *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert through.bootstrap in cli("list")
    cli("toxic", "add", "-t", "latency", "-a", "latency=5", "kafka")
    cli("toxic", "update", "-n", "latency_downstream", "-a", "jitter=2", "kafka")
    assert "jitter=2" in cli("inspect", "kafka")
    cli("toxic", "remove", "-n", "latency_downstream", "kafka")
    cli("toggle", "kafka")
    until(lambda: c0.of_kind("lost", "error"), "the consumer to feel it")
    cli("toggle", "kafka")
    await_reading([c0], 6, after_ms=now_ms())


@pytest.fixture
def poisoned(controlled, topic):
    """A connection under a toxic, and a call on it whose answer has over 20,000 bytes."""
    through, control = controlled()
    with Wire(node_address(through.bootstrap, 1)) as wire:
        wire.call("Produce", 9, **topic.produce_fields(b"x" * 20_000))

        def poison(kind, stream="downstream", **attributes):
            control.post(TOXICS, name="it", type=kind, stream=stream, attributes=attributes)
            wire.send("Fetch", 12, **topic.fetch_fields())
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


def test_slow_close_keeps_the_brokers_close_from_the_client(poisoned):
    wire, _ = poisoned("slow_close", delay=400)
    wire.receive_bytes()
    began_ms = now_ms()
    # A broker hangs up on a version that it does not speak.
    wire.socket.sendall(bytes.fromhex("0000000a 000f 0063 00000001 0000"))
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
