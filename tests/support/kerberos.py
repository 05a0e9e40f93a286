"""A throwaway MIT Kerberos KDC on loopback."""

import contextlib
import os
import shutil
import subprocess

from kafka_cluster import free_ports
from support.clients import toolchain
from support.waiting import Process

REALM = "KAFAULT.TEST"
CONFIGURATION = """
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
rdns = false
[realms]
{realm} = {{
    kdc = 127.0.0.1:{port}
    kdc_listen = 127.0.0.1:{port}
    kdc_tcp_listen = 127.0.0.1:{port}
    database_name = {directory}/principals
    key_stash_file = {directory}/stash
}}
[logging]
kdc = STDERR
"""


@contextlib.contextmanager
def kdc(directory, principals):
    """Writes NAME.keytab for each name and principal. Gives the variables that clients need."""
    path = directory / "krb5.conf"
    path.write_text(CONFIGURATION.format(realm=REALM, port=free_ports(1)[0], directory=directory))
    variables = {
        "KRB5_CONFIG": str(path),
        "KRB5_KDC_PROFILE": str(path),
        "KRB5CCNAME": f"FILE:{directory}/tickets",
        "PATH": f"{os.environ['PATH']}:/usr/sbin",
    }
    options = {"env": os.environ | variables}
    toolchain("Kerberos", ["kdb5_util", "create", "-s", "-P", "master"], **options)
    for name, principal in principals.items():
        for query in (
            f"addprinc -randkey {principal}",
            f"ktadd -k {directory}/{name}.keytab {principal}",
        ):
            subprocess.run(
                ["kadmin.local", "-q", query], check=True, capture_output=True, **options
            )
    server = Process([shutil.which("krb5kdc", path=variables["PATH"]), "-n"], **options)
    try:
        server.await_line("commencing operation")
        yield variables
    finally:
        server.kill()
