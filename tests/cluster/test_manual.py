"""The commands in the README and the guides, run from top to bottom as a reader would."""

import contextlib
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from kafka_cluster import free_ports
from support.kafault import PROGRAM, ROOT
from support.manual import shell_blocks
from support.waiting import Process

# What each page must say on the way, and the files that it must leave.
GUIDES = {
    "README.md": (
        ["Records: 0 lost", "was evicted", "replaying", "run 1"],
        ["run.jsonl", "report.html"],
    ),
    "docs/testing.md": (["session expired"], ["kafault.xml"]),
    "docs/tutorial.md": (
        ["fail  no-loss", "it failed", "Records: 0 lost", "1 passed"],
        ["examples/pytest/loss.html"],
    ),
    "docs/staging.md": (["was evicted", "every fault is undone"], ["incident.html"]),
    "docs/replay.md": (["was evicted", "replaying"], ["incident.html", "regression.lua"]),
}


@pytest.mark.parametrize("page", GUIDES)
def test_a_page_runs_as_it_stands(page, cluster, busy_topic, group, tmp_path, processes):
    listen, control = free_ports(2)
    # The installs run the README's tools/demo.
    text = "".join(each for each in shell_blocks(page) if not each.startswith("tools/"))
    here = {"localhost:9092": cluster.bootstrap, ":19092": f":{listen}", ":8474": f":{control}"}
    if page == "docs/tutorial.md":
        # The shared cluster spares three starts, and the plugin is not installed here.
        text = text.replace("--local-cluster", "-b localhost:9092").replace("orders", "input-{run}")
        plugin = f"env -u KAFAULT_CONTROL_URL KAFAULT_PROGRAM={PROGRAM}"
        plugin += f" PYTHONPATH={ROOT}/libraries/python"
        text = text.replace(
            "\npytest\n",
            f"\n{plugin} pytest -p kafault.plugin --kafault-bootstrap localhost:9092\n",
        )
    for theirs, ours in (here | {"billing": group, "orders": busy_topic.name}).items():
        text = text.replace(theirs, ours)
    # A search may come upon a real bug of the client's.
    text = re.sub(r"^kafault explore .*", r"\g<0> || (($? == 1))", text, flags=re.MULTILINE)
    for name in ("my-consumer", "my-tests"):
        shutil.copy(ROOT / "tests/clients/manual_consumer.py", tmp_path / name)
    service = f"{sys.executable} {ROOT}/tests/clients/order_service.py {busy_topic.name} stdout"
    (tmp_path / "my-service").write_text(f"#!/bin/sh\nexec {service}\n")
    (tmp_path / "my-service").chmod(0o755)
    shutil.copytree(ROOT / "examples/pytest", tmp_path / "examples/pytest")
    environment = {
        "PATH": f"{PROGRAM.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "KAFAULT_CONTROL_URL": f"127.0.0.1:{control}",
        "GROUP": group,
        "TOPIC": busy_topic.name,
        # A short search.
        "KAFAULT_RUNS": "1",
        "KAFAULT_LINGER": "3s",
    }
    options = {"cwd": tmp_path, "env": os.environ | environment, "start_new_session": True}
    shell = Process(["bash", "-exc", text], **options)
    processes.append(shell)
    try:
        assert shell.wait(180) == 0, shell.said
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    phrases, files = GUIDES[page]
    said = "\n".join([shell.said, *shell.output])
    assert [each for each in phrases if each not in said] == []
    assert all((tmp_path / each).stat().st_size for each in files)
