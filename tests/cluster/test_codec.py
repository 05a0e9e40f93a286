"""The codec against the schema files, by way of a second implementation."""

import base64
import json
import random
import subprocess
import sys

from support import codec
from support.kafault import PROGRAM, ROOT
from support.random_messages import random_struct

MESSAGES_PER_LAYOUT = 8


def as_recorded(layout, field, kind, value):
    """Fields by position, since a few were renamed between releases."""
    if value is None:
        return None
    if kind.startswith("[]"):
        return [as_recorded(layout, field, kind[2:], each) for each in value]
    if isinstance(value, dict):
        sent = (each for each in layout.fields(field) if each["name"] in value)
        return [as_recorded(layout, each, each["type"], value[each["name"]]) for each in sent]
    if kind == "uuid":
        return base64.urlsafe_b64encode(value).decode().rstrip("=")
    if kind == "bytes":
        return base64.b64encode(value).decode()
    return len(value) if kind == "records" else value


def test_every_version_of_every_api_decodes_to_its_values_and_encodes_to_its_bytes():
    chance = random.Random(20)
    cases = []
    for api in codec.api_names():
        for version in codec.releases_by_version(api):
            for side in ("request", "response"):
                layout = codec.Layout(api, version, side)
                for _ in range(MESSAGES_PER_LAYOUT):
                    values = random_struct(layout, layout.schema, chance)
                    line = f"{codec.api_key(api)} {version} {side} {layout.encode(values).hex()}"
                    cases.append((line, as_recorded(layout, layout.schema, side, values)))
    assert len({line.split()[0] for line, _ in cases}) == 95

    result = subprocess.run(
        [PROGRAM.parent / "tests/unit/transcode"],
        input="".join(f"{line}\n" for line, _ in cases),
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    for (line, values), answer in zip(cases, result.stdout.split("\n")[:-1], strict=True):
        encoded, _, decoded = answer.partition(" ")
        assert encoded == line.split(" ")[3], line[:40]
        assert json.loads(decoded, object_hook=lambda each: list(each.values())) == values, line[
            :40
        ]


def test_the_committed_table_is_what_the_generator_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/generate_table.py", tmp_path], check=True)
    for name in ("table.c", "table.h"):
        assert (tmp_path / name).read_text() == (ROOT / "proxy/wire" / name).read_text()
