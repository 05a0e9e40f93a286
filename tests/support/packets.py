"""Reads tcpdump's captures of loopback, and writes their segments in any other form."""

import collections
import gzip
import ipaddress
import struct

FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10
LOOPBACK = bytes([127, 0, 0, 1])
# Each end is an address, of 4 or 16 bytes, and a port.
Segment = collections.namedtuple("Segment", "at_us source target sequence acknowledged flags data")

# The number of each link type, and its header for an EtherType.
LINKS = {
    "ethernet": (1, lambda kind: bytes(12) + kind),
    "vlan": (1, lambda kind: bytes(12) + b"\x88\xa8\0\7\x81\0\0\5" + kind),
    "bsd-loopback": (0, lambda kind: b"\2\0\0\0" if kind == b"\x08\0" else b"\x1e\0\0\0"),
    "raw": (101, lambda _: b""),
    "any": (113, lambda kind: bytes(14) + kind),
    "any-v2": (276, lambda kind: kind + bytes(18)),
    "wireless": (105, lambda _: bytes(24)),
}


def read_segments(path):
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    segments, at = [], 24
    while at < len(content):
        seconds, microseconds, size, _ = struct.unpack_from("<4I", content, at)
        ip = content[at + 30 : at + 16 + size]
        source, target, *numbers, words, flags = struct.unpack_from(">HHIIBB", ip, 20)
        ends = (ip[12:16], source), (ip[16:20], target)
        data = ip[20 + words // 4 :]
        segments.append(Segment(seconds * 10**6 + microseconds, *ends, *numbers, flags, data))
        at += 16 + size
    return segments


def packet(segment, link):
    (source, source_port), (target, target_port) = segment.source, segment.target
    numbers = segment.sequence % 2**32, segment.acknowledged % 2**32
    tcp = struct.pack(">HHIIBB6x", source_port, target_port, *numbers, 0x50, segment.flags)
    size = len(tcp) + len(segment.data)
    if len(source) == 4:
        kind, ip = b"\x08\0", struct.pack(">BxH4xBB2x", 0x45, 20 + size, 64, 6)
    else:
        kind, ip = b"\x86\xdd", struct.pack(">B3xHBB", 0x60, size, 6, 64)
    return (LINKS[link][1](kind) + ip + source + target + tcp + segment.data).ljust(60, b"\0")


def pcap_header(link="ethernet", snapshot=262144):
    return struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, snapshot, LINKS[link][0])


def pcap_entry(segment, link="ethernet", snapshot=262144):
    whole = packet(segment, link)
    kept = whole[:snapshot]
    return struct.pack("<4I", *divmod(segment.at_us, 10**6), len(kept), len(whole)) + kept


def pcap(segments, link="ethernet", snapshot=262144):
    entries = (pcap_entry(each, link, snapshot) for each in segments)
    return pcap_header(link, snapshot) + b"".join(entries)


def pcapng(segments, link="ethernet"):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    blocks = [
        block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack("<H2xI", LINKS[link][0], 262144)),
    ]
    for each in segments:
        whole = packet(each, link)
        fields = struct.pack("<5I", 0, *divmod(each.at_us, 2**32), len(whole), len(whole))
        blocks.append(block(6, fields + whole))
    return b"".join(blocks)


def readdressed(segments, change):
    """`change` maps an end to another."""
    return [
        each._replace(source=change(each.source), target=change(each.target)) for each in segments
    ]


def over_ipv6(segments):
    address = ipaddress.ip_address("2001:db8::1").packed
    return readdressed(segments, lambda end: (address, end[1]))


def split(segments, size):
    """As a network with smaller packets would have carried them."""
    return [
        each._replace(
            sequence=each.sequence + at,
            data=each.data[at : at + size],
            flags=each.flags if at + size >= len(each.data) else ACK,
        )
        for each in segments
        for at in range(0, len(each.data) or 1, size)
    ]


def broker_ends(segments):
    return {each.target for each in segments if each.flags == SYN}


def client_ends(segments, client_id):
    """Of the connections on which the client sent a request."""
    header = struct.pack(">h", len(client_id)) + client_id.encode()
    return {each.source for each in segments if each.data[12:].startswith(header)}


def touching(segments, ends):
    return [each for each in segments if each.source in ends or each.target in ends]


class Conversation:
    """Writes one connection's segments, a millisecond apart, into a list."""

    def __init__(self, segments, client_port=40000, broker=(bytes([10, 0, 0, 2]), 9092)):
        self.segments = segments
        self.ends = (bytes([10, 0, 0, 1]), client_port), broker
        self.sent = [client_port * 50_000 + len(segments), 2**32 - 100]

    def send(self, side, data=b"", flags=ACK):
        at_us = self.segments[-1].at_us + 1000 if self.segments else 1_700_000_000 * 10**6
        ends = self.ends[side], self.ends[not side]
        self.segments.append(
            Segment(at_us, *ends, self.sent[side], self.sent[not side], flags, data)
        )
        self.sent[side] += len(data) + bool(flags & (SYN | FIN))

    def open(self):
        self.send(0, flags=SYN)
        self.send(1, flags=SYN | ACK)
        return self

    def exchange(self, request, response):
        self.send(0, request)
        self.send(1, response)
