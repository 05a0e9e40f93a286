"""Writes each fuzzer's first inputs, from the material of the other tests, into a directory."""

import random
import re
import struct
import sys
from pathlib import Path

from support import codec, packets, wire
from support.kafault import ROOT
from support.random_messages import random_struct

# Left out of the whole recording, since small inputs fuzz faster.
BULK = re.compile(rb'"(Offset\w+|ListOffsets|FindCoordinator|progress)"')


def messages():
    chance = random.Random(1)
    for api in codec.api_names():
        for version in codec.releases_by_version(api):
            layouts = [codec.Layout(api, version, side) for side in ("request", "response")]
            yield (
                api,
                version,
                *((each, random_struct(each, each.schema, chance)) for each in layouts),
            )


def seeds():
    for number, (api, version, request, response) in enumerate(messages()):
        bodies = [layout.encode(values) for layout, values in (request, response)]
        for side, body in enumerate(bodies):
            yield "codec", bytes([codec.api_key(api), version, side]) + body
        header = struct.pack(">i", number).ljust(wire.response_header_size(api, version), b"\0")
        frames = (
            wire.request_frame(api, version, request[1], number),
            wire.framed(header + bodies[1]),
        )
        yield "frames", b"".join(frames)
        pieces = (
            struct.pack(">H", len(each) * 2 + side) + each for side, each in enumerate(frames)
        )
        if max(map(len, frames)) < 1 << 15:
            yield "decoder", b"".join(pieces)
    for source in (ROOT / "tests/unit/rules.c", *ROOT.glob("tests/*/test_*.py")):
        for rule in re.findall(r'"([^"\n]*\b(?:api|kill|rack)=[^"\n]*)"', source.read_text()):
            yield "rules", rule.encode()
    segments = packets.read_segments(ROOT / "tests/recordings/three-members.pcap.gz")
    for client in {each.source for each in segments if each.flags == packets.SYN}:
        raw = (packets.packet(each, "raw") for each in packets.touching(segments, {client})[:40])
        yield "capture", b"".join(struct.pack(">H", len(each)) + each for each in raw)
    for recording in ROOT.glob("tests/recordings/*.jsonl"):
        header, *lines = recording.read_bytes().splitlines(keepends=True)
        yield "recording", header + b"".join(each for each in lines if not BULK.search(each))
        yield from (("recording", header + each) for each in lines[::4])


for index, (target, content) in enumerate(seeds()):
    directory = Path(sys.argv[1], target)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"seed-{index}").write_bytes(content)
