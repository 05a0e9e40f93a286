"""Certificates and passwords, as people save them."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.kafault import ROOT
from support.tls import assert_refused, openssl, secured, serving
from support.wire import Wire


def answers_over_tls(through, pki):
    with Wire(through.bootstrap, wrap=secured(pki)) as wire:
        return wire.call("ApiVersions", 0)["ErrorCode"] == 0


@pytest.mark.parametrize(
    "resave",
    [
        lambda pem: "\ufeff" + pem.replace("\n", "\r\n"),
        lambda pem: "".join(f"    {line}\n" for line in pem.splitlines()),
        lambda pem: pem.replace("\n", " "),
        lambda pem: pem.replace("\n", "\\n"),
    ],
    ids=["windows", "indented", "one-line", "escaped"],
)
def test_pem_reads_however_it_was_pasted(proxy, pki, tmp_path, resave):
    for name in ("proxy.pem", "proxy.key"):
        (tmp_path / name).write_text(resave(Path(pki / name).read_text()))
    assert answers_over_tls(proxy(*serving(tmp_path)), pki)


def test_der_and_a_trust_store_with_no_password_open(proxy, pki, tmp_path):
    openssl("x509", "-in", pki / "proxy.pem", "-outform", "DER", "-out", tmp_path / "proxy.cer")
    store = ("-nokeys", "-in", pki / "ca.pem", "-passout", "pass:", "-out", tmp_path / "ca.p12")
    openssl("pkcs12", "-export", *store)
    files = ("--tls-cert", tmp_path / "proxy.cer", "--tls-key", pki / "proxy.key")
    through = proxy(*files, "--tls-client-ca", tmp_path / "ca.p12")
    identity = (pki / "client.pem", pki / "client.key")
    with Wire(through.bootstrap, wrap=secured(pki, identity)) as wire:
        assert wire.call("ApiVersions", 0)["ErrorCode"] == 0


def test_a_password_with_trailing_spaces_opens_its_store(proxy, pki, tmp_path):
    (tmp_path / "password").write_text(f"{pki.password}  \r\n")
    through = proxy("--tls-cert", pki / "proxy.p12", "--tls-password-file", tmp_path / "password")
    assert answers_over_tls(through, pki)


def test_a_damaged_ca_bundle_is_refused_by_name(pki, tmp_path):
    whole = Path(pki / "ca.pem").read_text()
    (tmp_path / "bundle.pem").write_text(whole + whole[:300] + "\n" + whole)
    assert_refused(("-b", "127.0.0.1:1", "--upstream-ca", tmp_path / "bundle.pem"), "bundle.pem")


def test_a_certificate_for_another_host_is_refused_at_start_and_on_reload(
    proxy, fake, pki, stranger, tmp_path
):
    def install(source):
        for name in ("proxy.pem", "proxy.key"):
            (tmp_path / name).write_bytes(Path(source / name).read_bytes())

    assert_refused(("-b", fake.address, *serving(stranger)), "127.0.0.1")
    install(pki)
    through = proxy(*serving(tmp_path))
    install(stranger)
    through.popen.send_signal(signal.SIGHUP)
    through.await_line("kept the old certificates")
    assert answers_over_tls(through, pki)


def test_make_certs_replaces_no_key(tmp_path):
    (tmp_path / "proxy.key").write_text("the real key")
    result = subprocess.run([ROOT / "certs/make-certs", tmp_path], capture_output=True, check=False)
    assert (result.returncode, (tmp_path / "proxy.key").read_text()) == (2, "the real key")
