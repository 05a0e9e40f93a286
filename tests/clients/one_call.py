"""The smallest client: one ApiVersions call to the address in the environment."""

import os
import socket
import struct

host, _, port = os.environ["KAFKA_BOOTSTRAP_SERVERS"].rpartition(":")
with socket.create_connection((host, int(port))) as connection:
    connection.sendall(struct.pack(">ihhih", 10, 18, 0, 1, -1))
    assert connection.recv(4096)
