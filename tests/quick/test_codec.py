"""The codec against two others: one that reads the schema files, and Kafka's own."""

import base64
import json
import os
import random
import subprocess
import sys

import pytest

from support import codec
from support.clients import java, java_classes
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


def assert_transcodes(cases):
    """Each case is a line for the transcode program, and the values that it holds."""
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
        assert json.loads(decoded, object_hook=by_position) == values, line[:40]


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

    assert_transcodes(cases)


def by_position(fields):
    return list(fields.values())


@pytest.mark.slow
@pytest.mark.parametrize("release", [codec.KAFKA_VERSION, codec.OLDER_VERSION])
def test_messages_made_by_kafkas_own_classes_transcode_too(release):
    seed = os.environ.get("KAFAULT_TEST_SEED", "20")
    command = [*java("RandomMessages", java_classes(), release=release), seed, "8"]
    command.insert(1, "-Dfile.encoding=UTF-8")
    command.insert(1, "-Dstdout.encoding=UTF-8")
    made = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert made.returncode == 0, made.stderr
    wanted = {
        (str(codec.api_key(api)), str(version))
        for api in codec.api_names()
        for version, described_by in codec.releases_by_version(api).items()
        if described_by == release
    }
    lines = [line.split(" ", 4) for line in made.stdout.splitlines()]
    lines = [line for line in lines if tuple(line[:2]) in wanted]
    assert {tuple(line[:2]) for line in lines} == wanted
    assert_transcodes(
        [(" ".join(line[:4]), json.loads(line[4], object_hook=by_position)) for line in lines]
    )


@pytest.mark.slow
def test_the_committed_table_is_what_the_generator_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/generate_table.py", tmp_path], check=True)
    for name in ("table.c", "table.h"):
        assert (tmp_path / name).read_text() == (ROOT / "proxy/wire" / name).read_text()
