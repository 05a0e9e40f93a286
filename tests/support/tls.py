"""Options and clients for the certificates of a Pki."""

import ssl
import subprocess

from support.kafault import kafault


def serving(pki, name="proxy"):
    return ("--tls-cert", pki / f"{name}.pem", "--tls-key", pki / f"{name}.key")


def secured(pki, identity=None, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile=pki / "ca.pem")
    context.minimum_version = context.maximum_version = version
    if identity:
        context.load_cert_chain(*identity)
    return lambda plain: context.wrap_socket(plain, server_hostname="localhost")


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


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


def assert_refused(options, *parts):
    result = kafault("run", *options, "--", "echo", "started")
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    (line,) = result.stderr.splitlines()
    assert all(part in line for part in parts), line
