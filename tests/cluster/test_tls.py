"""TLS on either side or both, and each ordinary mistake with it."""

import os
import socket
import ssl
import subprocess
import threading

import pytest

from support.clients import Consumer, await_reading
from support.clusters import HIDDEN, MUTUAL_TLS, TLS, Pki, behind_traps
from support.kafault import kafault
from support.routes import brokers_of
from support.waiting import until
from support.wire import Wire, call


def serving(pki, name="proxy"):
    return ("--tls-cert", pki / f"{name}.pem", "--tls-key", pki / f"{name}.key")


def as_client(pki):
    return ("--upstream-cert", pki / "client.pem", "--upstream-key", pki / "client.key")


def secured(pki, identity=None, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile=pki / "ca.pem")
    context.minimum_version = context.maximum_version = version
    if identity:
        context.load_cert_chain(*identity)
    return lambda plain: context.wrap_socket(plain, server_hostname="localhost")


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


def expired(pki, name, directory):
    key, request, path = pki / f"{name}.key", directory / "request", directory / "expired.pem"
    names = ("-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost")
    openssl("req", "-new", "-key", key, *names, "-out", request)
    authority = ("-CA", pki / "ca.pem", "-CAkey", pki / "ca.key", "-copy_extensions", "copy")
    openssl("x509", "-req", "-in", request, *authority, "-days", "0", "-out", path)
    return path, key


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("stranger"), hosts=["elsewhere.example"])


def client_settings(library, pki):
    if library == "confluent":
        files = {"ssl.ca.location": pki / "ca.pem", "ssl.certificate.location": pki / "client.pem"}
        return {"security.protocol": "SSL", "ssl.key.location": pki / "client.key", **files}
    stores = {"truststore": "ca.p12", "keystore": "client.p12"}
    return {"security.protocol": "SSL"} | {
        f"ssl.{store}.{key}": value
        for store, name in stores.items()
        for key, value in (("type", "PKCS12"), ("location", pki / name), ("password", pki.password))
    }


@pytest.mark.parametrize(
    ("library", "client_side", "listener"),
    [("java", True, MUTUAL_TLS), ("confluent", True, HIDDEN), ("confluent", False, TLS)],
    ids=["both", "clients only", "brokers only"],
)
def test_a_member_is_killed_and_recovers_over_tls(
    serve, consumers, cluster, pki, library, client_side, listener
):
    options = [*serving(pki), "--tls-client-ca", pki / "ca.pem"] if client_side else []
    options += {
        HIDDEN: [],
        TLS: ["--upstream-ca", pki / "ca.pem"],
        MUTUAL_TLS: ["--upstream-ca", pki / "ca.pem", *as_client(pki)],
    }[listener]
    with behind_traps(cluster, listener) as upstream:
        through = serve(
            *upstream, *options, "-s", "missed-poll", "-a", "members=2", "-a", "duration=1s"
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
    middle = Pki(tmp_path / "middle")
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


def assert_refused(options, *parts):
    result = kafault("run", *options, "--", "echo", "started")
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    (line,) = result.stderr.splitlines()
    assert all(part in line for part in parts), line


def test_a_file_that_will_not_do_is_one_line(pki, tmp_path):
    (tmp_path / "wrong").write_text("wrong")
    (tmp_path / "old.jks").write_bytes(b"\xfe\xed\xfe\xed\0\0\0\2")
    too_old, key = expired(pki, "proxy", tmp_path)
    for options, *parts in [
        (("--tls-cert", pki / "proxy.p12"), "needs a password", "KAFAULT_TLS_PASSWORD"),
        (
            ("--upstream-cert", pki / "client.p12", "--upstream-password-file", tmp_path / "wrong"),
            "does not open",
        ),
        (("--tls-cert", pki / "proxy.pem"), "no private key"),
        (("--tls-cert", pki / "proxy.pem", "--tls-key", pki / "client.key"), "does not belong"),
        (("--tls-cert", too_old, "--tls-key", key), "has expired"),
        (("--upstream-ca", tmp_path / "old.jks"), "JKS", "keytool"),
        (("--upstream-ca", tmp_path / "wrong"), "neither PEM nor PKCS#12"),
        (("--upstream-ca", pki / "ca.key"), "no certificate"),
        (("--upstream-ca", tmp_path / "absent"), "No such file"),
        (("--tls-client-ca", pki / "ca.pem"), "needs --tls-cert"),
    ]:
        assert_refused(("-b", "127.0.0.1:1", *options), *parts)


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


def test_an_expired_broker_is_refused_and_was_sent_its_own_name(pki, tmp_path):
    names = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*expired(pki, "broker", tmp_path))
    context.sni_callback = lambda _socket, name, _context: names.append(name)

    def answer(server):
        with server.accept()[0] as plain, pytest.raises(OSError, match=r"EXPIRED|reset"):
            context.wrap_socket(plain, server_side=True)

    with socket.create_server(("127.0.0.1", 0)) as server:
        broker = threading.Thread(target=answer, args=(server,))
        broker.start()
        detour = ("--dial", f"localhost:9093=127.0.0.1:{server.getsockname()[1]}")
        assert_refused(
            ("-b", "localhost:9093", *detour, "--upstream-ca", pki / "ca.pem"), "has expired"
        )
        broker.join()
    assert names == ["localhost"]


def test_a_clients_mistake_is_one_line_and_reaches_no_broker(serve, fake, pki, stranger, tmp_path):
    through = serve("-b", fake.address, *serving(pki), "--tls-client-ca", pki / "ca.pem")
    asked_at_start = len(fake.requests)
    mistakes = [
        (lambda plain: plain, "plaintext to a TLS port"),
        (secured(pki), "no client certificate"),
        (
            secured(pki, (stranger / "client.pem", stranger / "client.key")),
            "add its CA to --tls-client-ca",
        ),
        (secured(pki, expired(pki, "client", tmp_path)), "has expired"),
        (secured(stranger), "refused the proxy's certificate"),
    ]
    for wrap, complaint in mistakes * 2:
        with pytest.raises((OSError, AssertionError)), Wire(through.bootstrap, wrap=wrap) as wire:
            wire.call("ApiVersions", 0)
        through.await_line(complaint)
    through.stop()
    assert through.said.count("closed a connection") == len(mistakes)
    assert len(fake.requests) == asked_at_start


def test_a_tls_client_on_a_plaintext_port_is_one_line(serve, fake, pki):
    through = serve("-b", fake.address)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        Wire(through.bootstrap, wrap=secured(pki))
    assert "--tls-cert" in through.await_line("it speaks TLS")


def test_a_misnamed_proxy_certificate_is_told_at_the_start_and_when_java_refuses_it(
    serve, fake, stranger, client
):
    through = serve("-b", fake.address, *serving(stranger))
    assert "--listen" in through.await_line("--tls-cert does not name 127.0.0.1")
    settings = client_settings("java", stranger)
    member = Consumer(
        client(
            "java", "consume", bootstrap=through.bootstrap, topic="t", group="g", settings=settings
        )
    )
    through.await_line("refused the proxy's certificate")
    until(lambda: member.of_kind("error"), "the client's own error")


def test_a_handshake_may_not_take_for_ever(serve, fake, pki):
    through = serve("-b", fake.address, *serving(pki), "--handshake-timeout", "200ms")
    with Wire(through.bootstrap) as silent:
        assert silent.is_closed()
    through.await_line("--handshake-timeout")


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
