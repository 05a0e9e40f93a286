"""Tests in this folder need no broker, and cannot ask for one."""

import pytest

from support.clusters import Pki
from support.synthetic import Recording


@pytest.fixture(scope="session")
def cluster_and_pki():
    pytest.fail("a test that needs a cluster belongs in tests/cluster")


@pytest.fixture(scope="session")
def cluster_to_disrupt(cluster_and_pki):
    """Fails as the other cluster does."""


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki") / "pki")


@pytest.fixture
def recording(tmp_path):
    return Recording(tmp_path / "recording.jsonl")
