"""Measures the reading of huge recordings, and their page. docs/benchmark.md has the method."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from support import synthetic
from support.browser import Report, chromium
from support.kafault import PROGRAM


def read(recording, output):
    began = time.monotonic()
    process = subprocess.Popen([PROGRAM, "report", recording, "-o", output])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(
        f"{recording.stat().st_size / 1e6:.0f} MB to {output.name}"
        f" ({output.stat().st_size / 1e6:.2f} MB): {time.monotonic() - began:.1f} s,"
        f" {usage.ru_maxrss / 1000:.0f} MB of memory",
        flush=True,
    )


def time_page(path):
    with chromium() as browser:
        began = time.monotonic()
        report = Report(browser, path)
        report.await_drawing()
        print(f"open: {time.monotonic() - began:.2f} s")
        for what, key in (("next rebalance", "n"), ("zoom", "+"), ("whole run", "0")):
            began = time.monotonic()
            report.page.keyboard.press(key)
            report.await_drawing()
            print(f"{what}: {time.monotonic() - began:.2f} s")
        assert not report.troubles


def main():
    with tempfile.TemporaryDirectory() as scratch:
        recording, page = Path(scratch, "recording.jsonl"), Path(scratch, "report.html")
        read(synthetic.write(recording, synthetic.churn(rebalances=500)), page)
        time_page(page)
        read(synthetic.write(recording, synthetic.churn(rebalances=1700)), page.with_suffix(".txt"))


if __name__ == "__main__":
    main()
