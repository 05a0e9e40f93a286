"""Each ordinary mistake with TLS that shows without a real broker."""

import socket
import ssl
import threading

import pytest

from support.clients import Consumer
from support.tls import assert_refused, client_settings, openssl, secured, serving
from support.waiting import until
from support.wire import Wire


def expired(pki, name, directory):
    key, request, path = pki / f"{name}.key", directory / "request", directory / "expired.pem"
    names = ("-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost")
    openssl("req", "-new", "-key", key, *names, "-out", request)
    authority = ("-CA", pki / "ca.pem", "-CAkey", pki / "ca.key", "-copy_extensions", "copy")
    openssl("x509", "-req", "-in", request, *authority, "-days", "0", "-out", path)
    return path, key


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
        (("--upstream-ca", tmp_path / "wrong"), "neither PEM, DER nor PKCS#12"),
        (("--upstream-ca", pki / "ca.key"), "no certificate"),
        (("--upstream-ca", tmp_path / "absent"), "No such file"),
        (("--tls-client-ca", pki / "ca.pem"), "needs --tls-cert"),
    ]:
        assert_refused(("-b", "127.0.0.1:1", *options), *parts)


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


@pytest.mark.slow
def test_it_is_told_when_java_refuses_the_proxys_certificate(serve, fake, pki, stranger, client):
    through = serve("-b", fake.address, *serving(pki))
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


def test_a_certificate_for_another_host_is_refused_at_the_start(launch, fake, stranger):
    refused = launch("proxy", "-l", "127.0.0.1:0", "-b", fake.address, *serving(stranger))
    assert refused.wait() == 2
    assert "proxy.pem does not name 127.0.0.1" in refused.said
