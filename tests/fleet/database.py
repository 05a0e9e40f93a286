"""A throwaway PostgreSQL server with one table, reached through a socket in its own directory."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.clients import toolchain

SELECT = "select body from orders"


def program(name):
    """Debian keeps the server's programs off PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(debian[-1]) if debian else shutil.which(name) or name


def query_command(url, statement):
    return [program("psql"), "--no-psqlrc", "--no-align", "--tuples-only", "-c", statement, url]


def query(url, statement):
    return subprocess.check_output(query_command(url, statement), text=True).splitlines()


@contextlib.contextmanager
def database():
    """Gives its URL."""
    toolchain("the table", [program("initdb"), "--version"])
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="fleet-") as directory:
        if user:
            shutil.chown(directory, user)

        def call(name, *arguments):
            command = [program(name), "--pgdata", "data", *arguments]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=directory, user=user)

        call("initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=fleet")
        options = f"-c listen_addresses= -c fsync=off -k {directory}"
        call("pg_ctl", "start", "--log", "log", "--options", options)
        try:
            url = f"postgresql://fleet@/postgres?host={directory}"
            query(url, "create table orders (body text); create index on orders (body)")
            yield url
        finally:
            call("pg_ctl", "stop", "--mode", "immediate")
