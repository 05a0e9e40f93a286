"""Tests in this folder need no broker, and cannot ask for one."""

import pytest

from support.clusters import kept_pki
from support.synthetic import Recording


@pytest.fixture(scope="session")
def cluster_and_pki():
    pytest.fail("a test that needs a cluster belongs in tests/cluster")


@pytest.fixture(scope="session")
def cluster_to_disrupt(cluster_and_pki):
    """Fails as the other cluster does."""


@pytest.fixture(scope="session")
def pki():
    return kept_pki("own")


@pytest.fixture
def upstream(fake):
    """Here `proxy` and `controlled` stand in front of the fake broker."""
    return ("-b", fake.address)


@pytest.fixture
def three_brokers(fake):
    place = {"Host": "127.0.0.1", "Port": fake.port}
    brokers = [{"NodeId": each, "Rack": f"az-{each}", **place} for each in (1, 2, 3)]
    fake.answers["Metadata"] = lambda _: {"Brokers": brokers}


@pytest.fixture
def recording(tmp_path):
    return Recording(tmp_path / "recording.jsonl")


@pytest.fixture
def service(tmp_path):
    """The recording of a `run` whose command is the application itself."""
    return Recording(tmp_path / "recording.jsonl", command="run")
