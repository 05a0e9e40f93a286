"""The pytest plugin: its options, and the fixture `kafault`."""

import contextlib
import os
import re
import shlex
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from kafault.control import Control, KafaultError
from kafault.experiment import Kafault
from kafault.proxy import session_directory, shared_proxy

DIRECTORY = pytest.StashKey[Path]()
LONGEST_FILE_NAME = 200


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kafault").addoption
    add("--kafault-bootstrap", metavar="HOST:PORT", help="your cluster (default: a local one)")
    add("--kafault-options", metavar="TEXT", default="", help="more options for `kafault proxy`")
    add(
        "--kafault-reports",
        metavar="DIR",
        default="kafault-reports",
        help="for failed tests' pages",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "kafault(group=None, **options): of the test's scope")


def directory_of(config: pytest.Config) -> Path:
    if worker := getattr(config, "workerinput", None):
        return Path(worker["kafault"])
    if DIRECTORY not in config.stash:
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        config.stash[DIRECTORY] = stack.enter_context(session_directory())
    return config.stash[DIRECTORY]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Under xdist, all the workers share the first process's directory."""
    node.workerinput["kafault"] = str(directory_of(node.config))


@pytest.fixture(scope="session")
def kafault_proxy(pytestconfig: pytest.Config) -> Control:
    """The session's proxy. Its `bootstrap` serves fixtures that outlive one test."""
    if url := os.environ.get("KAFAULT_CONTROL_URL"):
        return Control(url, os.environ["KAFKA_BOOTSTRAP_SERVERS"])
    cluster = pytestconfig.getoption("--kafault-bootstrap") or os.environ.get("KAFAULT_BOOTSTRAP")
    options = ["--bootstrap", cluster] if cluster else ["--local-cluster"]
    options += shlex.split(pytestconfig.getoption("--kafault-options"))
    return shared_proxy(directory_of(pytestconfig), options)


@pytest.fixture
def kafault(
    kafault_proxy: Control, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Kafault]:
    """A group of the test's own behind the proxy. Whatever kafault finds in it fails the test."""
    marker = request.node.get_closest_marker("kafault")
    name = re.sub(r"[^\w.-]+", "-", request.node.nodeid)[-LONGEST_FILE_NAME:]
    reports = request.config.invocation_params.dir / request.config.getoption("--kafault-reports")
    files = tmp_path_factory.mktemp("kafault"), reports / f"{name}.html"
    experiment = Kafault(kafault_proxy, *files, **(marker.kwargs if marker else {}))
    yield experiment
    experiment.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judges as part of the call, so that a finding is a failure and not an error of teardown."""
    experiment = getattr(item, "funcargs", {}).get("kafault")
    if not isinstance(experiment, Kafault):
        return (yield)
    try:
        yield
    except (Exception, pytest.fail.Exception, pytest.skip.Exception):
        try:
            experiment.finish()
        except KafaultError as found:
            item.add_report_section("call", "kafault", str(found))
        raise
    try:
        experiment.finish()
    except KafaultError as found:
        raise pytest.fail.Exception(str(found), pytrace=False) from None
