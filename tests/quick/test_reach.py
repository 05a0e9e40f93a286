"""Names and certificates: what clients are told, and what brokers are shown."""

import functools
import re
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from support.kafault import kafault
from support.wire import FakeBroker, Wire, call, read_frame, request_frame, split_address


def advertise(fake, host):
    fake.answers["Metadata"] = lambda _: {
        "Brokers": [{"NodeId": 1, "Host": host, "Port": fake.port}]
    }


def test_a_proxy_keeps_names_and_writes_where_they_must_lead(serve, fake):
    dial = ("--dial", "boot.test=127.0.0.1", "--dial", "b1.test=127.0.0.1")
    through = serve("-b", f"boot.test:{fake.port}", *dial, "--keep-host-names")
    host, port = split_address(through.bootstrap)
    advertise(fake, "b1.test")
    (broker,) = call(f"127.0.0.1:{port}", "Metadata", 1)["Brokers"]
    assert (host, broker["Host"]) == ("boot.test", "b1.test")
    assert call(f"127.0.0.1:{broker['Port']}", "ApiVersions", 0)
    assert through.await_line('hostAliases: [{ip: "127.0.0.1", hostnames: [boot.test, b1.test]}]')
    hosts = Path(re.search(r"mount (\S+)", through.said)[1])
    assert hosts.read_text().endswith("127.0.0.1 boot.test\n127.0.0.1 b1.test\n")

    advertise(fake, "b1.test\n10.0.0.1 bank.test")
    assert call(f"127.0.0.1:{port}", "Metadata", 1)["Brokers"][0]["Host"] == "127.0.0.1"
    assert "bank" not in hosts.read_text()
    through.stop()
    assert not hosts.exists()


def test_one_flag_gives_tls_and_the_ca_outlasts_a_restart(serve, fake, tmp_path):
    options = ("-b", fake.address, "-l", "127.0.0.1:0=proxy.test", "--tls-auto", tmp_path / "ca")
    serve(*options).stop()
    context = ssl.create_default_context(cafile=tmp_path / "ca/ca.pem")
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    port = split_address(serve(*options).bootstrap)[1]
    for name in ("proxy.test", "localhost", "127.0.0.1"):
        wrap = functools.partial(context.wrap_socket, server_hostname=name)
        with Wire(f"127.0.0.1:{port}", wrap=wrap) as wire:
            assert wire.call("Metadata", 1)["Brokers"][0]["Host"] == "proxy.test"
    assert (tmp_path / "ca/ca.key").stat().st_mode & 0o077 == 0


def test_another_ca_file_is_not_replaced(fake, tmp_path):
    (tmp_path / "ca.pem").write_text("mine")
    result = kafault("proxy", "-b", fake.address, "--tls-auto", tmp_path)
    assert (result.returncode, "name another directory" in result.stderr) == (2, True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_a_newer_api_versions_request_is_refused_without_the_broker(serve, fake):
    through = serve("-b", fake.address)
    frame = bytearray(request_frame("ApiVersions", 3))
    frame[7] = 99
    with socket.create_connection(split_address(through.bootstrap)) as client:
        client.sendall(frame)
        assert read_frame(client.makefile("rb"))[4:6] == (35).to_bytes(2)
    assert all(each.version != 99 for each in fake.requests)


@pytest.fixture
def tls_broker(pki):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pki / "broker.pem", pki / "broker.key")
    context.load_verify_locations(pki / "ca.pem")
    names = []
    context.sni_callback = lambda _, name, __: names.append(name)
    with FakeBroker() as fake:
        fake.socket = context.wrap_socket(fake.socket, server_side=True)
        yield fake, context, names


def test_a_name_that_ends_in_a_dot_is_verified_without_it(serve, tls_broker, pki):
    fake, _, names = tls_broker
    serve(
        "-b",
        f"localhost.:{fake.port}",
        "--dial",
        "localhost.=127.0.0.1",
        "--upstream-ca",
        pki / "ca.pem",
    )
    assert names == ["localhost"]


@pytest.mark.slow
def test_of_two_keys_in_a_store_the_one_that_the_broker_trusts_is_offered(
    serve, tls_broker, pki, stranger, tmp_path
):
    fake, context, _ = tls_broker
    context.verify_mode = ssl.CERT_REQUIRED
    (tmp_path / "password").write_text("for-both")
    for alias, each in (("first", stranger), ("second", pki)):
        source = (
            "-srckeystore",
            each / "client.p12",
            "-srcstorepass",
            each.password,
            "-srcalias",
            "client",
        )
        target = ("-destkeystore", tmp_path / "two.p12", "-deststorepass", "for-both")
        names = ("-destalias", alias, "-destkeypass", "for-both")
        subprocess.run(["keytool", "-importkeystore", *source, *target, *names], check=True)
    identity = (
        "--upstream-cert",
        tmp_path / "two.p12",
        "--upstream-password-file",
        tmp_path / "password",
    )
    through = serve("-b", fake.address, "--upstream-ca", pki / "ca.pem", *identity)
    assert call(through.bootstrap, "ApiVersions", 0)["ErrorCode"] == 0
