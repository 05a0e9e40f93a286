"""`error` for every version of every API, against the error responses of Kafka's own classes."""

import functools
import itertools
import subprocess

import pytest

from support import codec
from support.clients import java, java_classes
from support.codec import Layout
from support.wire import Wire

ERROR, CODE = "KAFKA_STORAGE_ERROR", 56
CODE_FIELDS = ("ErrorCode", "PartitionErrorCode")


def sample(layout, field, kind, numbers):
    """Two of everything, each with names and numbers of its own."""
    if kind.startswith("[]"):
        return [sample(layout, field, kind[2:], numbers) for _ in range(2)]
    if kind[0].isupper():
        fields = (each for each in layout.fields(field) if "tag" not in each)
        return {each["name"]: sample(layout, each, each["type"], numbers) for each in fields}
    number = next(numbers)
    plain = {"string": f"name-{number}", "uuid": number.to_bytes(16), "bytes": b"", "records": b""}
    return plain.get(kind, number if kind in ("int32", "int64") else 1)


def sample_request(api, version):
    layout = Layout(api, version, "request")
    fields = sample(layout, layout.schema, "Request", itertools.count(1))
    # Otherwise each version's Fetch would go on with the session of the one before.
    fields |= {"SessionEpoch": 0} if "SessionEpoch" in fields else {}
    return fields | ({"KeyType": 0} if api == "FindCoordinator" else {})


@functools.cache
def kafkas_answers():
    answers = {}
    for release in (codec.OLDER_VERSION, codec.KAFKA_VERSION):
        calls = [
            (api, version)
            for api in codec.api_names()
            for version, described_by in codec.releases_by_version(api).items()
            if described_by == release
        ]
        bodies = (Layout(*each, "request").encode(sample_request(*each)) for each in calls)
        lines = "".join(
            f"{codec.api_key(api)} {version} {body.hex()}\n"
            for (api, version), body in zip(calls, bodies, strict=True)
        )
        command = [*java("ErrorResponses", java_classes(), release=release), ERROR]
        made = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
        for each, line in zip(calls, made.stdout.splitlines(), strict=True):
            answers[each] = Layout(*each, "response").decode(bytes.fromhex(line))
    return answers


def errors_in(value, path=()):
    """Each error code, with the lists that lead to it and the names and numbers on the way."""
    if isinstance(value, list):
        return sorted((found for each in value for found in errors_in(each, path)), key=str)
    if not isinstance(value, dict):
        return []
    path += tuple((name, each) for name, each in value.items() if is_name(name, each))
    found = [(path, value[name]) for name in CODE_FIELDS if value.get(name)]
    return found + [
        inner for name, each in value.items() for inner in errors_in(each, (*path, name))
    ]


def is_name(field, value):
    """Whether it came from the request, as `sample` made it."""
    if isinstance(value, str):
        return value.startswith("name-")
    if isinstance(value, bytes):
        return any(value)
    is_number = type(value) is int and field not in CODE_FIELDS
    return field == "Entity" or (is_number and 0 < value < 1000)


def without_errors(value):
    if isinstance(value, list):
        return [without_errors(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {name: without_errors(each) for name, each in value.items() if name not in CODE_FIELDS}


def expected_errors(api, version):
    """What Kafka's classes give, but for the few places where kafault means to differ."""
    errors = errors_in(kafkas_answers()[api, version])
    if api in ("LeaderAndIsr", "StopReplica"):
        # Only a ZooKeeper controller sends these, and it reads the top level first.
        return [((), CODE)]
    if api in ("Fetch", "Metadata"):
        # The classes answer a request that threw; a broker otherwise fails only the places.
        return [each for each in errors if "Responses" in each[0] or "Topics" in each[0]]
    if api == "DescribeLogDirs" and version < 3:
        # The class has nowhere to put it; a broker fails each directory.
        return [(("Results", ("LogDir", "name-0")), CODE)]
    return errors


@pytest.mark.slow
@pytest.mark.parametrize("side", ["request", "response"])
def test_every_version_of_every_api_fails_as_kafka_would_fail_it(serve, fake, side):
    apis = [api for api in codec.api_names() if codec.releases_by_version(api)]
    through = serve("-b", fake.address, "-f", f"api={','.join(apis)} on={side} error={ERROR}")
    for api in apis:
        fake.answers[api] = lambda asked: without_errors(kafkas_answers()[asked.api, asked.version])
    fake.answers["DescribeLogDirs"] = lambda _: {"Results": [{"LogDir": "name-0"}]}
    assert len(apis) == 95
    for api, version in kafkas_answers():
        with Wire(through.bootstrap) as wire:
            errors = errors_in(wire.call(api, version, **sample_request(api, version)))
        if api in ("ShareFetch", "ShareAcknowledge") or (api == "Fetch" and version >= 13):
            # Their classes know only the top level, which is for errors of the session.
            assert [code for path, code in errors if "Partitions" in path] == [CODE] * 4
            assert len(errors) == 4
            continue
        assert errors
        assert errors == expected_errors(api, version), (api, version)


def test_an_error_for_a_partition_fails_the_whole_call_if_its_parts_have_no_codes(serve, fake):
    through = serve(
        "-b", fake.address, "-f", f"api=ConsumerGroupHeartbeat partition=4 error={ERROR}"
    )
    with Wire(through.bootstrap) as wire:
        for numbers, code in (([1], 0), ([1, 4], CODE)):
            owned = [{"TopicId": b"t" * 16, "Partitions": numbers}]
            response = wire.call("ConsumerGroupHeartbeat", 1, TopicPartitions=owned)
            assert response["ErrorCode"] == code
