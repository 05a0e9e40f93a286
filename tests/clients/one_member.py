"""The smallest group member: it joins the group "g" as "c0", and then only tells of SIGCONT."""

import os
import signal
import socket
import struct


def text(value):
    return struct.pack(">h", len(value)) + value


JOIN = (11, text(b"g") + struct.pack(">i", 600000) + text(b"m") + text(b"consumer") + bytes(4))
SYNC = (14, text(b"g") + struct.pack(">i", 1) + text(b"m") + bytes(4))

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
host, _, port = os.environ["KAFKA_BOOTSTRAP_SERVERS"].rpartition(":")
with socket.create_connection((host, int(port))) as connection:
    for key, body in (JOIN, SYNC):
        request = struct.pack(">hhi", key, 0, key) + text(b"c0") + body
        connection.sendall(struct.pack(">i", len(request)) + request)
        assert connection.recv(4096)
    while signal.sigwait([signal.SIGCONT]):
        print("continued", flush=True)
