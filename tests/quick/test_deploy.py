"""The files in deploy/, held to the real tools, and their settings to kafault itself."""

import contextlib
import json
import os
import socket
import subprocess

import pytest
import yaml

from support.control import control_of
from support.kafault import ROOT, kafault
from support.programs import program
from support.topics import poll_cluster
from support.waiting import Process

KUBERNETES = ROOT / "deploy" / "kubernetes"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@pytest.fixture
def kubectl(tmp_path, pki):
    """Of a real API server that has no nodes."""
    store, peer, api = (f"127.0.0.1:{free_port()}" for _ in range(3))
    (tmp_path / "tokens").write_text("for-tests,admin,1,system:masters\n")
    etcd = [program("etcd"), f"--data-dir={tmp_path}/etcd", f"--listen-peer-urls=http://{peer}"]
    etcd += [f"--{each}-client-urls=http://{store}" for each in ("listen", "advertise")]
    server = [
        *(program("kube-apiserver"), f"--etcd-servers=http://{store}", "--bind-address=127.0.0.1"),
        *(f"--secure-port={api.split(':')[1]}", "--advertise-address=127.0.0.1"),
        *("--endpoint-reconciler-type=none", f"--token-auth-file={tmp_path}/tokens"),
        *(f"--tls-cert-file={pki / 'proxy.pem'}", f"--tls-private-key-file={pki / 'proxy.key'}"),
        *(f"--service-account-{each}-file={pki / 'proxy.key'}" for each in ("key", "signing-key")),
        *("--service-account-issuer=kafault-tests", "--service-cluster-ip-range=10.96.0.0/24"),
    ]
    options = [f"--server=https://{api}", f"--certificate-authority={pki / 'ca.pem'}"]
    options += ["--token=for-tests", f"--cache-dir={tmp_path}/cache", f"--kubeconfig={os.devnull}"]

    def run(*words):
        command = [program("kubectl"), *options, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    with contextlib.ExitStack() as stack:
        for command in (etcd, server):
            stack.callback(Process(command).kill)
        poll_cluster(lambda: run("get", "--raw=/readyz").returncode == 0, "the API server")
        yield run


@pytest.mark.slow
def test_an_api_server_takes_the_manifests_at_its_strictest(kubectl):
    kubectl("create", "namespace", "staging")
    label = "pod-security.kubernetes.io/warn=restricted"
    assert kubectl("label", "namespace", "staging", label).returncode == 0
    for directory in KUBERNETES.iterdir():
        result = kubectl(
            "apply", "-n", "staging", "--validate=strict", "--warnings-as-errors", "-k", directory
        )
        assert (result.returncode, result.stdout.count(" created")) == (0, 2), result.stderr


def settings_of(name):
    """Of kafault's container."""
    if name == "compose":
        command = [
            program("docker-compose"),
            "-f",
            ROOT / "deploy/compose.yaml",
            "config",
            "--format=json",
        ]
        return json.loads(subprocess.check_output(command))["services"]["kafault"]["environment"]
    workload = next(yaml.safe_load_all((KUBERNETES / name / f"{name}.yaml").read_text()))
    pod = workload["spec"]["template"]["spec"]
    (container,) = pod.get("initContainers", pod["containers"])
    return {
        each["name"]: each.get("value", "3").replace("$(INDEX)", "3") for each in container["env"]
    }


@pytest.mark.parametrize("name", ["compose", "shared", "sidecar"])
def test_kafault_serves_with_their_settings(serve, fake, tmp_path, name):
    here = {"KAFAULT_BOOTSTRAP": fake.address, "KAFAULT_RECORD_DIR": str(tmp_path / "pieces")}
    here |= {"KAFAULT_LISTEN": "127.0.0.1:0", "KAFAULT_CONTROL": "127.0.0.1:0"}
    settings = settings_of(name)
    helped = kafault("proxy", "--help").stdout
    for variable in settings.keys() - {"KAFAULT_CONTROL_TOKEN"}:
        assert f"--{variable.removeprefix('KAFAULT_').lower().replace('_', '-')} " in helped
    through = serve(env=os.environ | settings | here)
    assert control_of(through, token=settings.get("KAFAULT_CONTROL_TOKEN")).get("/v1/pieces")[
        "pieces"
    ]


def test_explore_takes_the_jobs_settings(fake, tmp_path):
    here = {"KAFAULT_BOOTSTRAP": fake.address, "KAFAULT_OUT": str(tmp_path / "3")}
    result = kafault("explore", "--", "true", env=os.environ | settings_of("explore") | here)
    assert result.returncode == 3, result.stderr
