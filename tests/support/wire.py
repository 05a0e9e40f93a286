"""Single Kafka calls, for what no client library can be made to send."""

import collections
import socket
import socketserver
import struct
import threading

from support import codec
from support.codec import Layout
from support.waiting import PATIENCE, announce, now_ms


def framed(payload):
    return struct.pack(">i", len(payload)) + payload


def request_frame(api, version, fields=None, correlation_id=1, client_id="wire"):
    layout = Layout(api, version, "request")
    name = client_id.encode() if isinstance(client_id, str) else client_id
    header = struct.pack(">hhih", codec.api_key(api), version, correlation_id, len(name)) + name
    return framed(header + b"\0" * layout.flexible + layout.encode(fields or {}))


def response_header_size(api, version):
    return 4 + (Layout(api, version, "response").flexible and api != "ApiVersions")


def split_address(address):
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def read_frame(reader):
    """The bytes after the size, or None at the end of the stream."""
    size = reader.read(4)
    return reader.read(struct.unpack(">i", size)[0]) if size else None


def crc32c_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC32C_TABLE = [crc32c_of_byte(each) for each in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC32C_TABLE[crc & 0xFF ^ byte]
    return crc ^ 0xFFFFFFFF


def record_batch(value):
    record = b"\0\0\0\1" + codec.varint(len(value) * 2) + value + b"\0"
    checked = struct.pack(">hiqqqhii", 0, 0, now_ms(), now_ms(), -1, -1, -1, 1)
    checked += codec.varint(len(record) * 2) + record
    return struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, crc32c(checked)) + checked


class Wire:
    def __init__(self, address, client_id="wire", wrap=lambda plain: plain):
        self.socket = wrap(socket.create_connection(split_address(address), timeout=PATIENCE))
        self.reader = self.socket.makefile("rb")
        self.client_id = client_id
        self.sent = 0
        self.awaited = collections.deque()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.reader.close()
        self.socket.close()

    def frame(self, api, version, answered=True, **fields):
        self.sent += 1
        if answered:
            self.awaited.append((api, version, self.sent))
        return request_frame(api, version, fields, self.sent, self.client_id)

    def send(self, api, version, **fields):
        self.socket.sendall(self.frame(api, version, **fields))

    def receive_bytes(self):
        api, version, correlation_id = self.awaited.popleft()
        payload = read_frame(self.reader)
        assert payload is not None, f"closed before the answer to {api}"
        assert struct.unpack(">i", payload[:4])[0] == correlation_id
        return payload[response_header_size(api, version) :]

    def receive(self):
        api, version, _ = self.awaited[0]
        return Layout(api, version, "response").decode(self.receive_bytes())

    def call(self, api, version, **fields):
        self.send(api, version, **fields)
        return self.receive()

    def is_closed(self):
        """Waits for the next byte, and tells whether the end came instead."""
        try:
            return self.reader.read(1) == b""
        except ConnectionResetError:
            return True


def call(address, api, version, **fields):
    with Wire(address) as wire:
        return wire.call(api, version, **fields)


def is_refused(address, client_id="wire"):
    try:
        with Wire(address, client_id) as wire:
            wire.send("ApiVersions", 0)
            return wire.is_closed()
    except ConnectionError:
        return True


Request = collections.namedtuple("Request", "api version payload fields")


class FakeBroker(socketserver.ThreadingTCPServer):
    """Stands in for brokers older or newer than any at hand, and for broken ones.

    `answers` maps an API's name, or an unknown key, to a function of the request. That returns the
    response's fields, or the bytes after the correlation id, or a tuple of raw bytes.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host="127.0.0.1"):
        # The first use downloads the schemas, which must not happen while a caller waits.
        codec.releases_by_version("Metadata")
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), FakeConnection)
        self.port = self.server_address[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.requests = []
        self.answers = {
            "ApiVersions": lambda _: {"ApiKeys": [{"ApiKey": 3, "MaxVersion": 12}]},
            "Metadata": lambda _: {"Brokers": [{"NodeId": 1, "Host": host, "Port": self.port}]},
        }
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The proxy resets connections on purpose."""

    def hang_up(self, _):
        """An answer that closes the connection."""
        raise ConnectionAbortedError

    def coordinate_one_member(self):
        """Lets tests/clients/one_member.py form a group."""
        roster = {"Leader": "m", "MemberId": "m", "Members": [{"MemberId": "m"}], "GenerationId": 1}
        self.answers["JoinGroup"] = lambda _: roster

    def answer(self, payload):
        key, version, _, name_size = struct.unpack(">hhih", payload[:10])
        api = codec.names_by_key().get(key, key)
        fields = None
        if isinstance(api, str) and version in codec.releases_by_version(api):
            layout = Layout(api, version, "request")
            try:
                fields = layout.decode(payload[10 + max(name_size, 0) + layout.flexible :])
            except (AssertionError, ValueError, struct.error):
                fields = None
        request = Request(api, version, payload, fields)
        with announce():
            self.requests.append(request)
        answer = self.answers.get(api, lambda _: {})(request)
        if isinstance(answer, dict):
            tags = bytes(response_header_size(api, version) - 4)
            answer = tags + Layout(api, version, "response").encode(answer)
        return b"".join(answer) if isinstance(answer, tuple) else framed(payload[4:8] + answer)


class FakeConnection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        while (payload := read_frame(self.rfile)) is not None:
            self.wfile.write(self.server.answer(payload))
