"""A second codec, read straight from the schema files, so that kafault does not mark itself."""

import functools
import io
import struct

from generate_table import KAFKA_VERSION, OLDER_VERSION, parse_versions, read_schemas

FORMATS = {
    "bool": "?",
    "int8": "b",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "int64": "q",
    "float64": "d",
}
UNKNOWN_TAGS = "_tags"


@functools.cache
def schemas(release):
    return read_schemas(release)


def api_names():
    requests = (name for name, schema in schemas(KAFKA_VERSION).items() if "apiKey" in schema)
    return [name.removesuffix("Request") for name in requests if name.endswith("Request")]


def api_key(api):
    return schemas(KAFKA_VERSION)[f"{api}Request"]["apiKey"]


@functools.cache
def names_by_key():
    return {api_key(name): name for name in api_names()}


@functools.cache
def releases_by_version(api):
    """For each version of the API, the release whose schema describes it."""
    found = {}
    for release in (OLDER_VERSION, KAFKA_VERSION):
        schema = schemas(release).get(f"{api}Request")
        if schema is None:
            continue
        versions = parse_versions(schema["validVersions"])
        if release == OLDER_VERSION and schema.get("latestVersionUnstable"):
            versions = versions[:-1]
        found |= dict.fromkeys(versions, release)
    return found


def varint(number):
    low = number & 0x7F
    return bytes([low]) if number < 0x80 else bytes([low | 0x80]) + varint(number >> 7)


def read_varint(stream):
    (byte,) = stream.read(1)
    return byte if byte < 0x80 else byte & 0x7F | read_varint(stream) << 7


class Layout:
    """One version of one request or response. Values are dicts keyed by Kafka's field names."""

    def __init__(self, api, version, side):
        self.version = version
        self.schema = schemas(releases_by_version(api)[version])[f"{api}{side.title()}"]
        self.flexible = version in parse_versions(self.schema["flexibleVersions"])
        self.common = {each["name"]: each for each in self.schema.get("commonStructs", [])}

    def fields(self, holder):
        kind = holder["type"].removeprefix("[]")
        fields = holder["fields"] if "fields" in holder else self.common[kind]["fields"]
        return [each for each in fields if self.version in parse_versions(each["versions"])]

    def nullable(self, field):
        return self.version in parse_versions(field.get("nullableVersions", "none"))

    def default(self, field):
        kind, text = field["type"], str(field.get("default", "")).lower()
        if text == "null" and self.nullable(field):
            return None
        if kind in FORMATS:
            return text == "true" if kind == "bool" else int(text or "0", 0)
        plain = {"string": "", "bytes": b"", "records": b"", "uuid": bytes(16)}
        return [] if kind.startswith("[]") else plain.get(kind, {})

    def encode(self, values):
        return self._encode_struct(self.schema, values)

    def decode(self, data):
        stream = io.BytesIO(data)
        values = self._decode_struct(self.schema, stream)
        assert stream.read() == b"", "bytes are left over"
        return values

    def _length(self, length, form):
        return varint(length + 1) if self.flexible else struct.pack(form, length)

    def _encode_struct(self, holder, values):
        body, tags = b"", dict(values.get(UNKNOWN_TAGS, {}))
        for field in self.fields(holder):
            if "tag" not in field:
                value = values.get(field["name"], self.default(field))
                body += self._encode(field, field["type"], value)
            elif field["name"] in values:
                tags[int(field["tag"])] = self._encode(field, field["type"], values[field["name"]])
        if self.flexible:
            body += varint(len(tags))
            body += b"".join(
                varint(tag) + varint(len(tags[tag])) + tags[tag] for tag in sorted(tags)
            )
        return body

    def _encode(self, field, kind, value):
        if kind in FORMATS:
            return struct.pack(">" + FORMATS[kind], value)
        if kind == "uuid":
            return value
        if kind[0].isupper():
            has_marker = self.nullable(field) and kind == field["type"]
            if value is None:
                return b"\xff"
            return (b"\x01" if has_marker else b"") + self._encode_struct(field, value)
        form = ">h" if kind == "string" else ">i"
        if value is None:
            return self._length(-1, form)
        if kind.startswith("[]"):
            items = b"".join(self._encode(field, kind[2:], each) for each in value)
            return self._length(len(value), form) + items
        data = value.encode() if isinstance(value, str) else value
        return self._length(len(data), form) + data

    def _decode_struct(self, holder, stream):
        fields = self.fields(holder)
        values = {f["name"]: self._decode(f, f["type"], stream) for f in fields if "tag" not in f}
        tagged = {int(field["tag"]): field for field in fields if "tag" in field}
        for _ in range(read_varint(stream) if self.flexible else 0):
            tag = read_varint(stream)
            content = stream.read(read_varint(stream))
            if field := tagged.get(tag):
                values[field["name"]] = self._decode(field, field["type"], io.BytesIO(content))
            else:
                values.setdefault(UNKNOWN_TAGS, {})[tag] = content
        return values

    def _decode(self, field, kind, stream):
        def unpack(form):
            return struct.unpack(form, stream.read(struct.calcsize(form)))[0]

        if kind in FORMATS:
            return unpack(">" + FORMATS[kind])
        if kind == "uuid":
            return stream.read(16)
        if kind[0].isupper():
            is_null = self.nullable(field) and kind == field["type"] and unpack(">b") < 0
            return None if is_null else self._decode_struct(field, stream)
        form = ">h" if kind == "string" else ">i"
        length = read_varint(stream) - 1 if self.flexible else unpack(form)
        if length < 0:
            return None
        if kind.startswith("[]"):
            return [self._decode(field, kind[2:], stream) for _ in range(length)]
        return stream.read(length).decode() if kind == "string" else stream.read(length)
