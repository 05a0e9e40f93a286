"""Toxiproxy's API, through its real clients, on the connections of every broker."""

import subprocess

import pytest

from support import toxiproxy
from support.clients import await_reading
from support.routes import node_address
from support.waiting import Process, now_ms, until
from support.wire import call, is_refused


def elapsed_ms(action):
    began_ms = now_ms()
    action()
    return now_ms() - began_ms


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
