"""Bad bytes hurt only their own connection, and each limit refuses at once and clearly."""

import contextlib
import os
import resource
import struct
from pathlib import Path

import pytest

from support.kafault import FEW_FREED_BYTES_KEPT, report_of
from support.wire import Wire, call, framed, read_frame, request_frame


def assert_serves(address):
    assert call(address, "ApiVersions", 0)["ErrorCode"] == 0


@pytest.mark.parametrize(
    ("sent", "complaint"),
    [
        (struct.pack(">i", -1), "negative frame size"),
        (struct.pack(">i", 0), "too short"),
        (framed(b"short"), "too short"),
        (struct.pack(">i", (128 << 20) + 1), "--max-frame"),
        (b"GET / HTTP/1.1\r\n\r\n", "HTTP"),
    ],
)
def test_a_bad_frame_closes_only_its_own_connection(proxy, sent, complaint):
    through = proxy()
    with Wire(through.bootstrap) as bystander, Wire(through.bootstrap) as wire:
        bystander.call("ApiVersions", 0)
        wire.call("ApiVersions", 0)
        wire.socket.sendall(sent)
        assert wire.is_closed()
        through.await_line(complaint)
        assert bystander.call("ApiVersions", 0)["ErrorCode"] == 0
    through.stop()


def test_a_request_that_does_not_decode_is_passed_on_and_counted(serve, fake):
    through = serve("-b", fake.address)
    fake.answers["ListGroups"] = lambda _: b"\0\0\x7f\xff\xff\xff"
    count_larger_than_the_frame = request_frame("DescribeGroups", 0)[4:-4] + b"\x7f\xff\xff\xff"
    with Wire(through.bootstrap) as wire:
        wire.socket.sendall(framed(count_larger_than_the_frame))
        assert read_frame(wire.reader)
        assert fake.requests[-1].payload == count_larger_than_the_frame
        wire.send("ListGroups", 0)
        assert wire.receive_bytes() == b"\0\0\x7f\xff\xff\xff"
    assert through.stop()["undecodable"] == 2
    assert "2 messages did not decode" in through.said


@pytest.mark.parametrize(
    ("api", "version", "answer", "complaint"),
    [
        ("Metadata", 1, b"\0\0\0\1\0\0\0\1\0\x06broker", "may name a broker"),
        ("Fetch", 16, b"\0\0\0", "may name a broker"),
        ("Heartbeat", 0, (framed(struct.pack(">ih", 99, 0)),), "correlation id"),
        ("Heartbeat", 0, (framed(b""),), "correlation id"),
        ("Heartbeat", 0, (struct.pack(">i", -5),), "negative frame size"),
    ],
)
def test_a_bad_response_never_reaches_the_client(serve, fake, api, version, answer, complaint):
    through = serve("-b", fake.address)
    fake.answers[api] = lambda _: answer
    with Wire(through.bootstrap) as wire:
        wire.send(api, version)
        assert wire.is_closed()
    assert fake.address in through.await_line(complaint)
    assert_serves(through.bootstrap)


def test_a_byte_at_a_time_is_served_and_a_cut_frame_is_not_forwarded(serve, fake):
    through = serve("-b", fake.address)
    with Wire(through.bootstrap) as cut:
        cut.socket.sendall(cut.frame("SyncGroup", 0)[:-1])
    with Wire(through.bootstrap) as slow, Wire(through.bootstrap) as other:
        for byte in slow.frame("Heartbeat", 4, GroupId="g") + slow.frame("ApiVersions", 0):
            slow.socket.sendall(bytes([byte]))
            other.call("ApiVersions", 0)
        assert [slow.receive()["ErrorCode"] for _ in range(2)] == [0, 0]
    through.stop()
    assert "SyncGroup" not in [each.api for each in fake.requests]


def test_memory_follows_the_bytes_received_and_not_the_size_claimed(serve, fake):
    through = serve("-b", fake.address, env=FEW_FREED_BYTES_KEPT)
    before_mb = through.peak_memory_mb()
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            wire = stack.enter_context(Wire(through.bootstrap))
            wire.socket.sendall(
                wire.frame("ApiVersions", 0) + struct.pack(">i", 100 << 20) + b"x" * 100
            )
            wire.receive()
        assert through.peak_memory_mb() - before_mb < 20


def test_a_frame_of_tens_of_megabytes_passes_and_the_limit_can_be_lowered(serve, fake):
    fake.answers[999] = lambda request: request.payload
    payload = struct.pack(">hhih", 999, 0, 1, -1) + os.urandom(40 << 20)
    with Wire(serve("-b", fake.address).bootstrap) as wire:
        wire.socket.sendall(framed(payload))
        assert read_frame(wire.reader)[4:] == payload
    through = serve("-b", fake.address, "--max-frame", "1MiB")
    with Wire(through.bootstrap) as wire:
        wire.socket.sendall(struct.pack(">i", (1 << 20) + 1))
        assert wire.is_closed()


def test_past_the_held_bytes_the_largest_holder_is_closed(serve, fake):
    through = serve("-b", fake.address, "--max-held", "2MiB")
    with Wire(through.bootstrap) as small, Wire(through.bootstrap) as large:
        frame = small.frame("SyncGroup", 0, Assignments=[{"Assignment": bytes(100_000)}])
        small.socket.sendall(frame[:-1])
        with contextlib.suppress(ConnectionError):
            large.socket.sendall(struct.pack(">i", 50 << 20) + bytes(3 << 20))
        assert large.is_closed()
        through.await_line("--max-held")
        small.socket.sendall(frame[-1:])
        assert small.receive()["ErrorCode"] == 0


def open_until_refused(stack, address):
    wires = []
    with contextlib.suppress(ConnectionError, AssertionError):
        while len(wires) < 100:
            wire = stack.enter_context(Wire(address))
            wire.call("ApiVersions", 0)
            wires.append(wire)
    return wires


def test_past_the_connections_a_newcomer_is_refused(serve, fake):
    through = serve("-b", fake.address, "--max-connections", "3")
    with contextlib.ExitStack() as stack:
        wires = open_until_refused(stack, through.bootstrap)
        assert len(wires) == 3
        through.await_line("--max-connections")
        wires[0].socket.sendall(framed(b""))
        assert wires[0].is_closed()
        assert_serves(through.bootstrap)


@pytest.mark.parametrize("limit", [40, 41])
def test_running_out_of_descriptors_refuses_newcomers_without_spinning(serve, fake, limit):
    through = serve("-b", fake.address)
    original = resource.prlimit(through.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(through.pid, resource.RLIMIT_NOFILE, (limit, original[1]))
    with contextlib.ExitStack() as stack:
        wires = open_until_refused(stack, through.bootstrap)
        assert 5 < len(wires) < 20
        assert not open_until_refused(stack, through.bootstrap)
        through.await_line("ulimit -n")
        assert wires[0].call("ApiVersions", 0)["ErrorCode"] == 0
        # A loop that spins is never found asleep.
        states = (Path(f"/proc/{through.pid}/stat").read_text().split()[2] for _ in range(100_000))
        assert "S" in states
    resource.prlimit(through.pid, resource.RLIMIT_NOFILE, original)
    assert_serves(through.bootstrap)
    through.stop()


@pytest.mark.parametrize("command", ["proxy", "run"])
def test_a_full_disk_stops_the_recording_loudly_and_keeps_what_was_written(launch, fake, command):
    rest = (
        ("-l", "127.0.0.1:0")
        if command == "proxy"
        else ("--", "sh", "-c", "trap 'exit 0' TERM; echo ready; sleep 600 & wait")
    )
    through = launch(command, "-b", fake.address, *rest).await_serving()
    if command == "run":
        through.await_line("ready")
    resource.prlimit(through.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    with Wire(through.bootstrap) as wire:
        for _ in range(500):
            wire.call("OffsetCommit", 8, GroupId="g")
        through.await_line("cannot write the recording")
        assert wire.call("ApiVersions", 0)["ErrorCode"] == 0
    through.popen.terminate()
    assert through.wait() == 2
    assert 19_000 < len(through.recording.read_bytes()) <= 20_000
    assert through.recording.read_bytes().endswith(b"}\n")
    assert not report_of(through.recording)["complete"]
