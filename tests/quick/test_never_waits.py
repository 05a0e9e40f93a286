"""Traffic goes on while a report is written, or a recording cannot be."""

import concurrent.futures
import os
import signal
from pathlib import Path

from support.control import CONTROL, control_of
from support.kafault import PROGRAM
from support.waiting import Process
from support.wire import Wire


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


def test_reports_are_written_by_other_processes_that_leave_nothing_behind(serve, fake):
    through = serve("-b", fake.address, *CONTROL)
    control = control_of(through)

    def page_faults_of_children():
        return int(Path(f"/proc/{through.pid}/stat").read_text().rpartition(")")[2].split()[8])

    before = page_faults_of_children()
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        reports = list(pool.map(control.get, ["/v1/report"] * 5))
    assert [each["groups"] for each in reports] == [[]] * 5
    assert page_faults_of_children() > before
    assert Path(f"/proc/{through.pid}/task/{through.pid}/children").read_text() == ""


def test_a_process_with_many_descriptors_is_still_found(serve, fake):
    through = serve("-b", fake.address)
    others = [os.open("/dev/null", os.O_RDONLY) for _ in range(600)]
    with Wire(through.bootstrap) as wire:
        wire.call("ApiVersions", 0)
    for each in others:
        os.close(each)
    through.stop()
    assert [each["pid"] for each in through.events("client")] == [os.getpid()]
