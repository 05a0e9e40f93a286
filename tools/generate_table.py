#!/usr/bin/env python3
"""Writes the codec's table from the message schemas inside the kafka-clients jars.

Only facts go in: names, types, versions, tags and defaults.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tools" / "launcher"))

from kafka_artifacts import KAFKA_VERSION, client_libraries, find_java  # noqa: E402

# The last release whose schemas hold the versions that Kafka 4 removed.
OLDER_VERSION = "3.9.1"
NEWEST = 127
EMBEDDED = {
    "ConsumerProtocolSubscription": "kf_subscription_schema",
    "ConsumerProtocolAssignment": "kf_assignment_schema",
}
PARTITION_NUMBERS = {"Partition", "PartitionIndex", "PartitionId", "Index"}
PARTITION_LISTS = {"Partitions", "PartitionIndexes"}

Json = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    array: bool
    role: str
    versions: range
    nullable: range
    tag: int
    default: int | None
    children: tuple[Field, ...]


@dataclass(frozen=True)
class Message:
    key: int
    versions: range
    flexible: range
    unstable: bool
    root: Field


def parse_versions(text: str) -> range:
    if text == "none":
        return range(0)
    if text.endswith("+"):
        return range(int(text[:-1]), NEWEST + 1)
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def parse_default(spec: Json) -> int | None:
    text = str(spec.get("default", "")).lower()
    if text == "null":
        return None
    if text in ("", "false", "true"):
        return int(text == "true")
    if "int" not in spec["type"]:
        raise ValueError(f"the table cannot hold the default of {spec['name']}: {text}")
    return int(text, 0)


def role_of(spec: Json, message: str) -> str:
    name, kind, entity = spec["name"], spec["type"], spec.get("entityType")
    coordinator_key = message.startswith("FindCoordinator") and name in ("Key", "CoordinatorKeys")
    if entity == "groupId" or name in ("GroupId", "GroupIds") or coordinator_key:
        return "GROUP"
    if entity == "topicName":
        return "TOPIC"
    if name == "TopicId":
        return "TOPIC_ID"
    if name in {"int32": PARTITION_NUMBERS, "[]int32": PARTITION_LISTS}.get(kind, ()):
        return "PARTITION"
    return "ERROR" if name in ("ErrorCode", "PartitionErrorCode") else "NONE"


def parse_field(spec: Json, message: Json) -> Field:
    kind = spec["type"].removeprefix("[]")
    common = {each["name"]: each["fields"] for each in message.get("commonStructs", [])}
    children = spec.get("fields") or common.get(kind, [])
    return Field(
        name=spec["name"],
        type="struct" if kind[0].isupper() else kind,
        array=spec["type"].startswith("[]"),
        role=role_of(spec, message["name"]),
        versions=parse_versions(spec["versions"]),
        nullable=parse_versions(spec.get("nullableVersions", "none")),
        tag=int(spec.get("tag", -1)),
        default=parse_default(spec),
        children=tuple(parse_field(child, message) for child in children),
    )


def read_schemas(version: str) -> dict[str, Json]:
    schemas = {}
    with zipfile.ZipFile(client_libraries(version) / f"kafka-clients-{version}.jar") as jar:
        for path in jar.namelist():
            if path.startswith("common/message/") and path.endswith(".json"):
                text = re.sub(r"^\s*//.*$", "", jar.read(path).decode(), flags=re.MULTILINE)
                schema = json.loads(text)
                schemas[schema["name"]] = schema
    return schemas


def read_messages(version: str) -> dict[str, Message]:
    return {
        name: Message(
            key=schema.get("apiKey", -1),
            versions=parse_versions(schema["validVersions"]),
            flexible=parse_versions(schema.get("flexibleVersions", "none")),
            unstable=bool(schema.get("latestVersionUnstable")),
            root=parse_field({**schema, "type": "Message", "versions": "0+"}, schema),
        )
        for name, schema in read_schemas(version).items()
        if "apiKey" in schema or name in EMBEDDED
    }


def layout(field: Field, version: int) -> object:
    """What decides a field's bytes in one version."""
    children = [layout(each, version) for each in field.children if version in each.versions]
    return (field.type, field.array, field.tag, children)


def with_removed_fields(new: Field, old: Field) -> Field:
    children = list(new.children)
    position = 0
    for child in old.children:
        names = [each.name for each in children]
        if child.name in names:
            position = names.index(child.name)
            children[position] = with_removed_fields(children[position], child)
        elif child.versions[-1] == NEWEST:
            continue  # renamed, not removed
        else:
            children.insert(position, child)
        position += 1
    return replace(new, children=tuple(children))


def with_removed_versions(new: Message, old: Message) -> Message:
    if not new.versions:
        return old
    removed = range(old.versions.start, new.versions.start)
    if not removed:
        return new
    root = with_removed_fields(new.root, old.root)
    for version in removed:
        if layout(root, version) != layout(old.root, version):
            raise ValueError(f"cannot merge version {version} of {new.root.name}")
    return replace(new, versions=range(removed.start, new.versions.stop), root=root)


def merged_messages() -> dict[str, Message]:
    messages, older = read_messages(KAFKA_VERSION), read_messages(OLDER_VERSION)
    for name, old in older.items():
        request = older[name.replace("Response", "Request")]
        never_released = request.unstable and len(request.versions) == 1
        if name in messages and not never_released:
            messages[name] = with_removed_versions(messages[name], old)
    return messages


def read_errors() -> dict[str, int]:
    classpath = f"{client_libraries(KAFKA_VERSION)}/*"
    command = [find_java(), "-cp", classpath, "org.apache.kafka.common.protocol.Errors"]
    page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {name: int(code) for name, code in re.findall(r"<td>(\w+)</td><td>(-?\d+)</td>", page)}


def constant(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()


def span(versions: range) -> str:
    return f"{{{versions[0]}, {versions[-1]}}}" if versions else "{1, 0}"


def field_row(field: Field, symbol: str) -> str:
    columns = [
        f'"{field.name}"',
        f"KF_{field.type.upper()}",
        f"KF_ROLE_{field.role}",
        str(int(field.array)),
        span(field.versions),
        span(field.nullable),
        str(field.tag),
        str(int(field.default is None)),
        str(len(field.children)),
        symbol if field.children else "NULL",
        str(field.default or 0),
    ]
    return f"{{{', '.join(columns)}}}"


def field_arrays(field: Field, symbol: str) -> Iterator[str]:
    for child in field.children:
        yield from field_arrays(child, f"{symbol}_{child.name}")
    if field.children:
        yield f"static const struct kf_field {symbol}[] = {{"
        yield from (f"    {field_row(each, f'{symbol}_{each.name}')}," for each in field.children)
        yield "};"


def api_keys(messages: dict[str, Message]) -> dict[str, int]:
    requests = (name for name in messages if name.endswith("Request"))
    keys = {name.removesuffix("Request"): messages[name].key for name in requests}
    return dict(sorted(keys.items(), key=lambda item: item[1]))


def source_lines(messages: dict[str, Message], errors: dict[str, int]) -> Iterator[str]:
    yield '#include "wire/schema.h"\n'
    for name in sorted(messages):
        yield from field_arrays(messages[name].root, name)
    yield "\nconst struct kf_api kf_apis[KF_API_COUNT] = {"
    for name, key in api_keys(messages).items():
        request, response = messages[f"{name}Request"], messages[f"{name}Response"]
        versions = f"{span(request.versions)}, {span(request.flexible)}"
        yield f'    [{key}] = {{"{name}", {key}, {versions},'
        yield f"        {field_row(request.root, request.root.name)},"
        yield f"        {field_row(response.root, response.root.name)}}},"
    yield "};\n"
    for name, symbol in EMBEDDED.items():
        root = replace(messages[name].root, versions=messages[name].versions)
        yield f"const struct kf_field {symbol} =\n    {field_row(root, name)};"
    yield "\nconst char *const kf_error_names[KF_ERROR_COUNT] = {"
    yield from (f'    [{code} + 1] = "{name}",' for name, code in errors.items())
    yield "};"


def header_lines(messages: dict[str, Message], errors: dict[str, int]) -> Iterator[str]:
    keys = api_keys(messages)
    yield "#ifndef KF_WIRE_TABLE_H\n#define KF_WIRE_TABLE_H\n"
    yield f'#define KF_KAFKA_VERSION "{KAFKA_VERSION}"'
    yield f"#define KF_API_COUNT {max(keys.values()) + 1}"
    yield f"#define KF_ERROR_COUNT {max(errors.values()) + 2}\n"
    yield "enum kf_api_key {"
    yield from (f"    KF_API_{constant(name)} = {key}," for name, key in keys.items())
    yield "};\n\nenum kf_error_code {"
    yield from (f"    KF_ERR_{name} = {code}," for name, code in errors.items())
    yield "};\n\n#endif"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, default=ROOT / "proxy" / "wire")
    directory = parser.parse_args().directory
    messages, errors = merged_messages(), read_errors()
    banner = (
        f"/* Generated by tools/generate_table.py from Apache Kafka {KAFKA_VERSION} and "
        f"{OLDER_VERSION}. Do not edit. */\n/* clang-format off */\n"
    )
    for name, lines in (("table.c", source_lines), ("table.h", header_lines)):
        (directory / name).write_text(banner + "\n".join(lines(messages, errors)) + "\n")


if __name__ == "__main__":
    main()
