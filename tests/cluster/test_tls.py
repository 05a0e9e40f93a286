"""TLS on either side or both, and each ordinary mistake about real brokers."""

import os
import socket
import ssl

import pytest

from support.clients import await_reading
from support.clusters import HIDDEN, MUTUAL_TLS, TLS, behind_traps, kept_pki
from support.kafault import kafault
from support.routes import brokers_of
from support.tls import assert_refused, client_settings, openssl, secured, serving
from support.wire import Wire, call


def as_client(pki):
    return ("--upstream-cert", pki / "client.pem", "--upstream-key", pki / "client.key")


@pytest.mark.parametrize(
    ("library", "client_side", "listener"),
    [("java", True, MUTUAL_TLS), ("confluent", True, HIDDEN), ("confluent", False, TLS)],
    ids=["both", "clients only", "brokers only"],
)
def test_a_member_is_killed_and_recovers_over_tls(
    serve, consumers, cluster, pki, group, library, client_side, listener
):
    options = [*serving(pki), "--tls-client-ca", pki / "ca.pem"] if client_side else []
    options += {
        HIDDEN: [],
        TLS: ["--upstream-ca", pki / "ca.pem"],
        MUTUAL_TLS: ["--upstream-ca", pki / "ca.pem", *as_client(pki)],
    }[listener]
    with behind_traps(cluster, listener) as upstream:
        through = serve(
            *upstream,
            *options,
            "-s",
            "missed-poll",
            "-a",
            f"group={group}",
            "-a",
            "members=2",
            "-a",
            "duration=1s",
        )
        settings = client_settings(library, pki) if client_side else {}
        members = consumers(through, library, names=["c0", "c1"], settings=settings)
        through.await_line("has rejoined")
        await_reading(members, 6)
        assert [bool(each.of_kind("lost")) for each in members].count(True) == 1
        assert through.stop()["verdict"] == "pass"
    assert "closed a connection" not in through.said


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_large_pipelined_frames_cross_both_sides_intact(serve, cluster, pki, topic, version):
    with behind_traps(cluster, TLS) as upstream:
        through = serve(*upstream, *serving(pki), "--upstream-ca", pki / "ca.pem")
        with Wire(through.bootstrap, wrap=secured(pki, version=version)) as wire:
            (port,) = (
                each["Port"] for each in wire.call("Metadata", 12)["Brokers"] if each["NodeId"] == 1
            )
        value = os.urandom(300_000)
        with Wire(f"127.0.0.1:{port}", wrap=secured(pki, version=version)) as wire:
            wire.call("Produce", 9, **topic.produce_fields(value, acks=-1))
            frames = [
                wire.frame(*each[:2], **each[2])
                for _ in range(100)
                for each in (("Fetch", 12, topic.fetch_fields()), ("ApiVersions", 0, {}))
            ]
            wire.socket.sendall(b"".join(frames))
            assert [value in wire.receive_bytes() for _ in frames] == [True, False] * 100


def test_stores_chains_and_encrypted_keys_load(serve, cluster, pki, tmp_path):
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbf" + pki.password.encode() + b"\r\n")
    openssl(
        "pkey",
        "-in",
        pki / "proxy.key",
        "-aes256",
        "-passout",
        f"pass:{pki.password}",
        "-out",
        tmp_path / "locked.key",
    )
    legacy = ("pkcs12", "-export", "-legacy", "-in", pki / "proxy.pem", "-inkey", pki / "proxy.key")
    openssl(*legacy, "-passout", f"pass:{pki.password}", "-out", tmp_path / "legacy.p12")

    # Only a chain that holds the intermediate certificate leads to the CA.
    middle = kept_pki("other")
    (tmp_path / "ca.cnf").write_text(
        "basicConstraints=critical,CA:TRUE\nsubjectKeyIdentifier=hash\n"
    )
    signed_by_root = (
        "-CA",
        pki / "ca.pem",
        "-CAkey",
        pki / "ca.key",
        "-clrext",
        "-extfile",
        tmp_path / "ca.cnf",
    )
    openssl("x509", "-in", middle / "ca.pem", *signed_by_root, "-out", tmp_path / "middle.pem")
    parts = (
        middle.directory / "proxy.key",
        middle.directory / "proxy.pem",
        tmp_path / "middle.pem",
    )
    (tmp_path / "all.pem").write_text("".join(each.read_text() for each in parts), newline="\r\n")

    from_file = ("--tls-password-file", tmp_path / "password")
    stores = ("--upstream-cert", pki / "client.p12", "--upstream-ca", pki / "ca.p12")
    environment = {**os.environ, "KAFAULT_UPSTREAM_PASSWORD": pki.password}
    for identity in (
        ("--tls-cert", pki / "proxy.p12", *from_file),
        ("--tls-cert", tmp_path / "legacy.p12", *from_file),
        ("--tls-cert", pki / "proxy.pem", "--tls-key", tmp_path / "locked.key", *from_file),
        ("--tls-cert", tmp_path / "all.pem"),
    ):
        with behind_traps(cluster, MUTUAL_TLS) as upstream:
            through = serve(*upstream, *identity, *stores, env=environment)
            with Wire(through.bootstrap, wrap=secured(pki)) as wire:
                assert len(wire.call("Metadata", 12)["Brokers"]) == 3
            through.stop()
            assert pki.password not in through.said + through.recording.read_text()


def test_a_mistake_about_real_brokers_is_one_line(cluster, pki, stranger):
    def at(listener):
        return ("-b", f"127.0.0.1:{cluster.brokers[0].ports[listener.name]}")

    trust = ("--upstream-ca", pki / "ca.pem")
    misnamed = (
        "-b",
        f"other.example:{cluster.brokers[0].ports[TLS.name]}",
        "--dial",
        "other.example=127.0.0.1",
    )
    assert_refused(at(TLS), "speaks TLS", "add --upstream-tls")
    assert_refused((*at(HIDDEN), *trust), "plaintext", "drop --upstream-tls")
    assert_refused((*at(TLS), "--upstream-tls"), "not trusted", "--upstream-ca")
    assert_refused((*at(TLS), "--upstream-ca", stranger / "ca.pem"), "not trusted")
    assert_refused((*misnamed, *trust), "another host name")
    assert_refused((*at(MUTUAL_TLS), *trust), "client certificate", "--upstream-cert")
    assert_refused(
        (*at(MUTUAL_TLS), *trust, *as_client(stranger)), "client certificate", "--upstream-cert"
    )

    nothing_tested = 3
    assert (
        kafault("run", *misnamed, "--upstream-insecure", "--", "true").returncode == nothing_tested
    )
    system_store = {**os.environ, "SSL_CERT_FILE": pki / "ca.pem"}
    assert (
        kafault("run", *at(TLS), "--upstream-tls", "--", "true", env=system_store).returncode
        == nothing_tested
    )


def test_a_client_certificate_for_the_brokers_is_not_lent_to_everyone(serve, cluster, pki):
    with behind_traps(cluster, MUTUAL_TLS) as upstream:
        options = (
            *upstream,
            "--upstream-ca",
            pki / "ca.pem",
            *as_client(pki),
            "-l",
            "localhost:0",
            "-l",
        )
        assert_refused((*options, "0.0.0.0:0"), "--tls-client-ca", "--allow-from")
        assert_refused((*options, "[::]:0", *serving(pki)), "--tls-client-ca", "--allow-from")
        serve(*options, "0.0.0.0:0", *serving(pki), "--tls-client-ca", pki / "ca.pem").stop()

        through = serve(*options, "0.0.0.0:0", "--allow-from", "10.0.0.0/8, 127.0.0.0/30")
        ports = [int(through.bootstrap.split(":")[1])]
        ports += [each["Port"] for each in brokers_of(f"127.0.0.1:{ports[0]}")]
        for port in ports:
            assert call(f"127.0.0.1:{port}", "ApiVersions", 0)["ErrorCode"] == 0
            with (
                pytest.raises(ConnectionResetError),
                socket.create_connection(
                    ("127.0.0.1", port), source_address=("127.0.0.4", 0)
                ) as outsider,
            ):
                outsider.recv(1)
        through.await_line("127.0.0.4: it is outside --allow-from")
