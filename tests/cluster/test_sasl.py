"""SASL passes through, and leaves no trace."""

import base64
import hashlib
import hmac

import pytest

from support.clients import await_reading
from support.clusters import (
    LOGIN_MODULES,
    PASSWORD,
    REAUTHENTICATE_MS,
    SASL,
    SASL_TLS,
    USER,
    behind_traps,
)
from support.logins import add_scram_user, salted
from support.matrix import in_matrix
from support.waiting import now_ms
from support.wire import Wire, call, framed, read_frame

EVERY_CALL = ("-f", "delay=1ms")


@pytest.fixture(scope="module", autouse=True)
def scram_user(cluster_and_pki):
    add_scram_user(cluster_and_pki[0])


def settings_for(library, mechanism):
    common = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism}
    if library == "confluent":
        return common | {"sasl.username": USER, "sasl.password": PASSWORD}
    login = f'username="{USER}" password="{PASSWORD}"'
    if mechanism == "OAUTHBEARER":
        login = f'unsecuredLoginStringClaim_sub="{PASSWORD}"'
    return common | {"sasl.jaas.config": f"{LOGIN_MODULES[mechanism]} required {login};"}


def assert_no_trace(through):
    kept = through.recording.read_bytes() + through.said.encode()
    encoded = (base64.b64encode(PASSWORD.encode()[shift:])[:12] for shift in range(3))
    for trace in (PASSWORD.encode(), USER.encode(), b"Bearer", b"AuthBytes", *encoded):
        assert trace not in kept


@pytest.mark.parametrize(
    ("library", "mechanism"),
    [
        ("confluent", "PLAIN"),
        in_matrix("confluent", "SCRAM-SHA-256"),
        ("java", "SCRAM-SHA-512"),
        ("java", "OAUTHBEARER"),
    ],
)
def test_plaintext_sasl_on_loopback_reaches_a_tls_cluster_and_reauthenticates(
    serve, consumers, cluster, pki, library, mechanism
):
    with behind_traps(cluster, SASL_TLS) as upstream:
        through = serve(*upstream, "--upstream-tls", "--upstream-ca", pki / "ca.pem", *EVERY_CALL)
        members = consumers(
            through, library, names=["c0"], settings=settings_for(library, mechanism)
        )
        await_reading(members, 6)
        await_reading(members, 6, after_ms=now_ms() + 2 * REAUTHENTICATE_MS)
        assert not members[0].of_kind("lost")
        assert through.stop()["undecodable"] == 0
    handshakes = [
        e["connection"]
        for e in through.events("call")
        if e["api"] == "SaslHandshake" and "delivered" in e["ago_ms"]
    ]
    assert len(handshakes) > len(set(handshakes))
    assert_no_trace(through)


def exchange(wire, token):
    wire.socket.sendall(framed(token))
    return read_frame(wire.reader)


def plain(wire):
    assert exchange(wire, f"\0{USER}\0{PASSWORD}".encode()) == b""


def scram(wire):
    first = f"n={USER},r=nonce"
    challenge = exchange(wire, f"n,,{first}".encode()).decode()
    last = f"c=biws,{challenge.split(',')[0]}"
    key = hmac.digest(salted("sha256"), b"Client Key", "sha256")
    signature = hmac.digest(
        hashlib.sha256(key).digest(), f"{first},{challenge},{last}".encode(), "sha256"
    )
    proof = base64.b64encode(bytes(a ^ b for a, b in zip(key, signature, strict=True)))
    assert exchange(wire, f"{last},p=".encode() + proof).startswith(b"v=")


@pytest.mark.parametrize(
    ("mechanism", "authenticate"), [("PLAIN", plain), ("SCRAM-SHA-256", scram)]
)
def test_the_bare_tokens_after_handshake_v0_pass(serve, cluster, mechanism, authenticate):
    with behind_traps(cluster, SASL) as upstream:
        through = serve(*upstream, *EVERY_CALL)
        with Wire(through.bootstrap) as wire:
            assert wire.call("SaslHandshake", 0, Mechanism=mechanism)["ErrorCode"] == 0
            authenticate(wire)
            assert {each["Host"] for each in wire.call("Metadata", 1)["Brokers"]} == {"127.0.0.1"}
        assert through.stop()["faults"][0]["hits"] == 2
    assert_no_trace(through)


def test_a_wrong_password_is_the_brokers_answer_and_is_not_kept(serve, cluster):
    with behind_traps(cluster, SASL) as upstream:
        through = serve(*upstream)
        with Wire(through.bootstrap) as wire:
            wire.call("SaslHandshake", 1, Mechanism="PLAIN")
            refused = wire.call("SaslAuthenticate", 2, AuthBytes=f"\0{USER}\0{PASSWORD}!".encode())
        through.stop()
    assert refused["ErrorCode"] == 58
    assert [each["error"] for each in through.events("call")] == ["SASL_AUTHENTICATION_FAILED"]
    assert_no_trace(through)


@pytest.mark.parametrize("mechanism", ["GSSAPI", "AWS_MSK_IAM"])
def test_a_mechanism_that_signs_the_host_name_is_explained(serve, cluster, mechanism):
    with behind_traps(cluster, SASL) as upstream:
        through = serve(*upstream)
        call(through.bootstrap, "SaslHandshake", 1, Mechanism=mechanism)
        assert "add --keep-host-names" in through.await_line(
            f"{mechanism} signs the broker's host name"
        )
