"""The subscriptions and assignments that classic group calls carry as bytes."""

import struct


def text(value):
    if value is None:
        return b"\xff\xff"
    return struct.pack(">h", len(value.encode())) + value.encode()


def partitions(by_topic):
    lists = (
        text(topic) + struct.pack(f">i{len(numbers)}i", len(numbers), *numbers)
        for topic, numbers in by_topic.items()
    )
    return struct.pack(">i", len(by_topic)) + b"".join(lists)


def subscription(version, topics, owned=(), generation=-1, rack=None, tail=b""):
    parts = [
        struct.pack(">hi", version, len(topics)) + b"".join(map(text, topics)) + b"\0\0\0\2ud",
        partitions(dict(owned)),
        struct.pack(">i", generation),
        text(rack),
    ]
    return b"".join(parts[: version + 1]) + tail


def assignment(by_topic, version=1, user_data=b"\0\0\0\2ud"):
    return struct.pack(">h", version) + partitions(by_topic) + user_data


def join_fields(*subscriptions, protocol_type="consumer", group="g"):
    protocols = [{"Name": f"p{n}", "Metadata": each} for n, each in enumerate(subscriptions)]
    return {"GroupId": group, "ProtocolType": protocol_type, "Protocols": protocols}
