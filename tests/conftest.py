import contextlib
import itertools
import os
import signal

import pytest

from kafka_cluster import Cluster
from support.clients import COMMANDS, SESSION_MS, Client, Consumer, Fleet, java_classes
from support.clusters import (
    HIDDEN,
    SHARED_CLUSTER,
    behind_traps,
    cluster_directory,
    kept_pki,
    shared_cluster,
    start_cluster,
)
from support.control import CONTROL, control_of
from support.kafault import SANITIZER_REPORT, Kafault
from support.remote import REMOTE_OPTIONS, Remote
from support.topics import Feeder, Topic, unique
from support.wire import FakeBroker

NEED_A_CLUSTER = ("tests/cluster/", "tests/fleet/", "tests/zoo/")


def pytest_addoption(parser):
    parser.addoption("--matrix", action="store_true", help="run the whole cross products")


def pytest_configure():
    """Started in the background or by nohup, the tests and their children would ignore these."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


class ClusterForWorkers:
    """Starts one cluster for all of xdist's workers, once their tests are known to need it."""

    def __init__(self, config):
        self.stack = contextlib.ExitStack()
        config.add_cleanup(self.stack.close)
        self.directory = None
        if SHARED_CLUSTER not in os.environ:
            self.directory = self.stack.enter_context(cluster_directory())

    def pytest_xdist_node_collection_finished(self, ids):
        if not self.directory or not any(each.startswith(NEED_A_CLUSTER) for each in ids):
            return
        # A build would starve the tests beside it of processor time.
        for command in COMMANDS.values():
            with contextlib.suppress(pytest.skip.Exception, pytest.fail.Exception):
                command()
        self.stack.enter_context(start_cluster(self.directory))
        self.directory = None


def pytest_xdist_setupnodes(config):
    config.pluginmanager.register(ClusterForWorkers(config))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--matrix"):
        items[:] = [each for each in items if not each.get_closest_marker("matrix")]
    for item in items:
        if item.get_closest_marker("disrupts"):
            item.add_marker(pytest.mark.xdist_group("disrupts"))
        # These share the symbols of every object, which each worker would otherwise read again.
        if item.nodeid.startswith("tests/project/"):
            item.add_marker(pytest.mark.xdist_group("project"))


@pytest.fixture(scope="session")
def cluster_and_pki():
    with shared_cluster() as both:
        yield both


@pytest.fixture(scope="session")
def pki(cluster_and_pki):
    return cluster_and_pki[1]


@pytest.fixture(scope="session")
def stranger():
    """A second authority, whose certificates name another host."""
    return kept_pki("stranger", hosts=["elsewhere.example"])


@pytest.fixture(scope="session")
def cluster_to_disrupt():
    assignors = {"group.consumer.assignors": "uniform,RackAssignor"}
    with Cluster(3, assignors, more_listeners=[HIDDEN], plugins=[java_classes()]) as running:
        yield running


@pytest.fixture
def cluster(request):
    if request.node.get_closest_marker("disrupts"):
        return request.getfixturevalue("cluster_to_disrupt")
    return request.getfixturevalue("cluster_and_pki")[0]


@pytest.fixture
def upstream(cluster):
    """The options that put kafault in front of the cluster."""
    with behind_traps(cluster) as options:
        yield options


@pytest.fixture
def fake():
    with FakeBroker() as broker:
        yield broker


@pytest.fixture
def processes():
    started = []
    yield started
    for process in reversed(started):
        process.kill()
        print(f"--- {process.command}\n{process.said[-6000:]}")
        assert not SANITIZER_REPORT.search(process.said)


@pytest.fixture
def launch(processes, tmp_path):
    numbers = itertools.count()

    def start(command, *arguments, **options):
        directory = tmp_path / f"kafault-{next(numbers)}"
        processes.append(Kafault(command, directory, arguments, **options))
        return processes[-1]

    return start


@pytest.fixture
def serve(launch):
    def start(*arguments, **options):
        listen = () if "-l" in arguments else ("-l", "127.0.0.1:0")
        return launch("proxy", *listen, *arguments, **options).await_serving()

    return start


@pytest.fixture
def proxy(upstream, serve):
    return lambda *arguments: serve(*upstream, *arguments)


@pytest.fixture
def controlled(proxy):
    """A proxy, and a client of its control port."""

    def start(*arguments):
        through = proxy(*CONTROL, *arguments)
        return through, control_of(through)

    return start


@pytest.fixture
def remote(proxy, group):
    return lambda *arguments: Remote(proxy(*REMOTE_OPTIONS, *arguments), group)


@pytest.fixture
def script(tmp_path):
    def write(text, name="script.lua"):
        path = tmp_path / name
        path.write_text('local kf = require "kafault"\n' + text)
        return path

    return write


@pytest.fixture
def topic(cluster):
    return Topic.create(cluster, partitions=6)


@pytest.fixture
def busy_topic(topic):
    feeder = Feeder(topic)
    yield topic
    feeder.stop()


@pytest.fixture
def group():
    return unique("billing")


@pytest.fixture
def client(processes):
    def start(library, role, **options):
        processes.append(Client(library, role, **options))
        return processes[-1]

    return start


@pytest.fixture
def fleet(client, busy_topic, group):
    def start(bootstrap, library, role="consume", **more):
        options = {"bootstrap": bootstrap, "topic": busy_topic.name, "group": group}
        return Fleet(
            client(library, role, consumers=0, **options | {"session_ms": SESSION_MS} | more)
        )

    return start


@pytest.fixture
def consumers(client, busy_topic, group):
    """Starts a process for each name, or one with several consumers and default client ids."""

    def start(through, library, names=("c0", "c1", "c2"), in_one_process=0, settings=(), **more):
        options = {"bootstrap": through.bootstrap, "topic": busy_topic.name, "group": group}
        options |= {"session_ms": SESSION_MS, "settings": dict(settings), **more}
        options = {key: value for key, value in options.items() if value is not None}
        if in_one_process:
            process = client(library, "consume", consumers=in_one_process, **options)
            return [Consumer(process, index) for index in range(in_one_process)]
        named = ({"client.id": name} if name else {} for name in names)
        return [
            Consumer(client(library, "consume", **options | {"settings": dict(settings) | each}))
            for each in named
        ]

    return start
