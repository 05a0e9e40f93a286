"""The tests' clusters: the launcher's, with listeners for every way to connect."""

import contextlib
import copy
import dataclasses
import datetime
import os
import pickle
import select
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from kafka_cluster import Cluster, Listener
from support.clients import build_once
from support.kafault import ROOT

# The brokers advertise this address, where only a trap listens. The proxy reaches them with
# --dial, so any client that learns a real address is caught.
TRAP_HOST = "127.0.0.2"
HIDDEN = Listener("HIDDEN", advertised_host=TRAP_HOST)
TLS = Listener("TLS", "SSL", TRAP_HOST)
MUTUAL_TLS = Listener("MUTUAL", "SSL", TRAP_HOST)
SASL = Listener("SASL", "SASL_PLAINTEXT", TRAP_HOST)
SASL_TLS = Listener("MANAGED", "SASL_SSL", TRAP_HOST)

SHARED_CLUSTER = "KAFAULT_TEST_CLUSTER"

USER, PASSWORD = "alice", "correct-horse-battery"
REAUTHENTICATE_MS = 1500
SECURITY = "org.apache.kafka.common.security"
LOGIN_MODULES = {
    "PLAIN": f"{SECURITY}.plain.PlainLoginModule",
    "SCRAM-SHA-256": f"{SECURITY}.scram.ScramLoginModule",
    "SCRAM-SHA-512": f"{SECURITY}.scram.ScramLoginModule",
    "OAUTHBEARER": f"{SECURITY}.oauthbearer.OAuthBearerLoginModule",
}


class Pki:
    """What certs/make-certs makes. `pki / "ca.pem"` is a file's path."""

    def __init__(self, directory, hosts=("localhost", "127.0.0.1", TRAP_HOST)):
        self.directory = directory
        command = [ROOT / "certs/make-certs", directory, *hosts]
        if not (directory / "ca.p12").exists():
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        self.password = (directory / "password").read_text().strip()

    def __truediv__(self, name):
        return str(self.directory / name)


def kept_pki(name, **options):
    """One that the month's later runs use again, since making keys takes seconds."""
    directory = ROOT / "build" / "pki" / f"{name}-{datetime.date.today():%Y-%m}"

    def make():
        shutil.rmtree(directory, ignore_errors=True)
        Pki(directory, **options)

    build_once(f"pki-{directory.name}", [ROOT / "certs/make-certs"], make)
    return Pki(directory, **options)


def security_settings(pki):
    settings = {
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": pki / "broker.p12",
        "ssl.keystore.password": pki.password,
        "ssl.truststore.type": "PKCS12",
        "ssl.truststore.location": pki / "ca.p12",
        "ssl.truststore.password": pki.password,
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(LOGIN_MODULES),
    }
    server_options = {
        "PLAIN": f'user_{USER}="{PASSWORD}"',
        "OAUTHBEARER": 'unsecuredLoginStringClaim_sub="broker"',
    }
    for listener in (SASL, SASL_TLS):
        for mechanism, module in LOGIN_MODULES.items():
            prefix = f"listener.name.{listener.name}.{mechanism}".lower()
            settings[f"{prefix}.sasl.jaas.config"] = (
                f"{module} required {server_options.get(mechanism, '')};"
            )
            if listener is SASL_TLS:
                settings[f"{prefix}.connections.max.reauth.ms"] = str(REAUTHENTICATE_MS)
    return settings


@contextlib.contextmanager
def cluster_directory():
    """Where `start_cluster` will describe its cluster. Child processes inherit the name."""
    with tempfile.TemporaryDirectory(prefix="kafault-tests-") as directory:
        os.environ[SHARED_CLUSTER] = str(Path(directory, "cluster.pickle"))
        yield Path(directory)


@contextlib.contextmanager
def start_cluster(directory):
    listeners = [HIDDEN, TLS, MUTUAL_TLS, SASL, SASL_TLS]
    pki = Pki(directory / "pki")
    with Cluster(3, security_settings(pki), more_listeners=listeners) as cluster:
        # Other processes get its addresses, and no means to stop a broker.
        view = copy.copy(cluster)
        view.quick_start = None
        view.brokers = [dataclasses.replace(each, process=None) for each in cluster.brokers]
        Path(os.environ[SHARED_CLUSTER]).write_bytes(pickle.dumps((view, pki)))
        yield view, pki


@contextlib.contextmanager
def shared_cluster():
    """Starts the cluster that tests share, unless the environment names one that is running."""
    if SHARED_CLUSTER in os.environ:
        yield pickle.loads(Path(os.environ[SHARED_CLUSTER]).read_bytes())
        return
    with cluster_directory() as directory, start_cluster(directory) as both:
        yield both


@contextlib.contextmanager
def behind_traps(cluster, listener=HIDDEN):
    """Gives the options that put kafault in front of a listener."""
    ports = [broker.ports[listener.name] for broker in cluster.brokers]
    with contextlib.ExitStack() as stack:
        # Tests that run side by side share the ports, and one of them catches any escape.
        traps = [
            stack.enter_context(socket.create_server((TRAP_HOST, port), reuse_port=True))
            for port in ports
        ]
        bootstrap = ",".join(f"{TRAP_HOST}:{port}" for port in ports)
        yield ("-b", bootstrap, "--dial", f"{TRAP_HOST}=127.0.0.1")
        escaped, _, _ = select.select(traps, [], [], 0)
    assert not escaped, "a client went around the proxy"
