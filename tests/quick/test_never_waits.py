"""Traffic goes on while a report is written, or a recording cannot be."""

import concurrent.futures
import contextlib
import functools
import http.client
import os
import select
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from support.control import CONTROL, control_of
from support.kafault import PROGRAM, kafault
from support.topics import poll_cluster
from support.waiting import PATIENCE, Process
from support.wire import Wire, split_address


def test_a_recording_that_no_one_reads_holds_up_neither_traffic_nor_the_end(
    fake, processes, tmp_path
):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    options = ("-b", fake.address, "-l", "127.0.0.1:0", "-r", tmp_path / "pipe")
    processes.append(through := Process([PROGRAM, "proxy", *options]))
    address = through.await_line("listening on").split()[3]
    with Wire(address) as wire:
        for number in range(20):
            wire.call("FindCoordinator", 1, Key=f"{number}" * 10_000)
    os.close(reader)
    through.popen.send_signal(signal.SIGTERM)
    assert through.wait() == 2
    assert "cannot write the recording" in through.said


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_reports_are_written_by_other_processes_that_leave_nothing_behind(serve, fake):
    through = serve("-b", fake.address, *CONTROL)
    control = control_of(through)

    def page_faults_of_children():
        return int(Path(f"/proc/{through.pid}/stat").read_text().rpartition(")")[2].split()[8])

    before = page_faults_of_children()
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        reports = list(pool.map(control.get, ["/v1/report"] * 5))
    assert [each["groups"] for each in reports] == [[]] * 5
    poll_cluster(lambda: not children_of(through), "the copies to be reaped")
    assert page_faults_of_children() > before


@pytest.fixture
def long_answer(serve, fake, tmp_path):
    """A request for 40 MB, and those bytes."""
    through = serve("-b", fake.address, *CONTROL, "--record-dir", tmp_path / "pieces")
    control = control_of(through)
    (piece,) = control.get("/v1/pieces")["pieces"]
    name, content = piece["name"].replace(".jsonl", ".jsonl.gz"), os.urandom(40 << 20)
    (tmp_path / "pieces" / name).write_bytes(content)
    poll_cluster(lambda: not children_of(through), "the copy that listed the pieces to end")
    return through, control.address, f"/v1/pieces/{name}", content


def ask(address, path, version="1.1"):
    peer = socket.create_connection(split_address(address), PATIENCE)
    peer.sendall(f"GET {path} HTTP/{version}\r\nHost: {address}\r\n\r\n".encode())
    response = http.client.HTTPResponse(peer)
    response.begin()
    peer.close()
    return response


@pytest.mark.parametrize("version", ["1.1", "1.0"])
def test_a_long_answer_arrives_whole(long_answer, version):
    _, address, path, content = long_answer
    with ask(address, path, version) as response:
        assert response.status == 200
        assert hash(response.read()) == hash(content)


def test_a_long_answer_waits_for_its_reader_and_is_seen_to_be_cut_if_its_writer_dies(long_answer):
    through, address, path, _ = long_answer
    with ask(address, path) as response:
        assert control_of(through).get("/readyz")
        (writer,) = children_of(through)
        os.kill(int(writer), signal.SIGKILL)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()
    assert control_of(through).get("/readyz")


def test_a_large_group_reads_the_same_when_another_process_writes_it(serve, fake):
    fake.coordinate_one_member()
    through = serve("-b", fake.address, *CONTROL)
    protocols = {"ProtocolType": "consumer", "Protocols": [{"Name": "range"}]}
    with Wire(through.bootstrap) as wire:
        for number in range(300):
            wire.call("JoinGroup", 0, GroupId=f"g{number}", SessionTimeoutMs=60000, **protocols)
    control = control_of(through)
    listed = control.get("/v1/groups")["groups"]
    assert [each["id"] for each in listed] == [f"g{number}" for number in range(300)]
    assert listed[7]["members"] == control.get("/v1/groups/g7")["members"]


def test_a_process_with_many_descriptors_is_still_found(serve, fake):
    through = serve("-b", fake.address)
    others = [os.open("/dev/null", os.O_RDONLY) for _ in range(600)]
    with Wire(through.bootstrap) as wire:
        wire.call("ApiVersions", 0)
    for each in others:
        os.close(each)
    through.stop()
    assert [each["pid"] for each in through.events("client")] == [os.getpid()]


def test_a_log_that_no_one_reads_holds_up_neither_traffic_nor_sigterm(fake, script, tmp_path):
    chatter = script(
        'kf.rule { api = "Heartbeat", when = function() kf.log(("x"):rep(50000)) end }'
    )
    command = [PROGRAM, "proxy", "-b", fake.address, "-l", "127.0.0.1:0", "-s", chatter]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as through:
        address = next(each for each in through.stderr if "listening on" in each).split()[3]
        with Wire(address) as wire:
            for _ in range(120):
                wire.call("Heartbeat", 0, GroupId="g")
        through.terminate()
        assert through.wait(PATIENCE) == 0


@pytest.mark.slow
def test_a_pipe_that_is_read_late_has_a_marked_gap_and_goes_on(fake, processes, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    options = ("-b", fake.address, "-l", "127.0.0.1:0", "-r", tmp_path / "pipe")
    processes.append(through := Process([PROGRAM, "proxy", *options]))
    with Wire(through.await_line("listening on").split()[3]) as wire:
        while "it has a gap" not in through.said:
            wire.call("FindCoordinator", 1, Key="k" * 30_000)
    os.set_blocking(reader, True)
    with os.fdopen(reader) as lines, (tmp_path / "kept.jsonl").open("w") as kept:
        for line in lines:
            kept.write(line)
            if line.startswith('{"type":"gap"'):
                through.popen.terminate()
    result = kafault("check", tmp_path / "kept.jsonl")
    assert (result.returncode, "gap" in result.stdout) == (3, True), result.stdout + result.stderr


def test_a_member_is_served_before_a_burst_of_handshakes_is_over(serve, fake, pki):
    through = serve(
        "-b", fake.address, "--tls-cert", pki / "proxy.pem", "--tls-key", pki / "proxy.key"
    )
    context = ssl.create_default_context(cafile=pki / "ca.pem")
    hello = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname="localhost").do_handshake()
    greeting = hello.read()
    with contextlib.ExitStack() as stack:
        address = split_address(through.bootstrap)
        newcomers = [stack.enter_context(socket.create_connection(address)) for _ in range(400)]
        wrap = functools.partial(context.wrap_socket, server_hostname="localhost")
        member = stack.enter_context(Wire(through.bootstrap, wrap=wrap))
        member.call("ApiVersions", 0)
        answered = []
        fake.answers["Heartbeat"] = lambda _: (
            answered.extend(select.select(newcomers, [], [], 0)[0]) or {}
        )
        through.popen.send_signal(signal.SIGSTOP)
        for each in newcomers:
            each.sendall(greeting)
        member.send("Heartbeat", 0, GroupId="g")
        through.popen.send_signal(signal.SIGCONT)
        member.receive()
    assert len(answered) < len(newcomers)


@pytest.mark.slow
@pytest.mark.parametrize(
    "endless",
    [
        'local matches = ("a"):rep(60):gmatch(("a*"):rep(30) .. "b"); pcall(kf.ms, {}); matches()',
        "local huge = setmetatable({}, { __len = function() return 1 << 60 end })\n"
        "pcall(kf.ms, {}); table.insert(huge, 1, 1)",
    ],
)
def test_no_library_function_outlasts_the_time_limit(fake, script, endless):
    result = kafault("proxy", "-b", fake.address, "-l", "127.0.0.1:0", "-s", script(endless))
    assert (result.returncode, "without waiting" in result.stderr) == (2, True)
