"""Random values for any message."""

import struct

from support import codec


def random_struct(layout, holder, chance):
    values = {
        field["name"]: random_value(layout, field, field["type"], chance)
        for field in layout.fields(holder)
        if "tag" not in field or chance.random() < 0.6
    }
    if layout.flexible and chance.random() < 0.4:
        tags = chance.sample(range(10, 400), chance.randint(1, 2))
        values[codec.UNKNOWN_TAGS] = {
            tag: chance.randbytes(chance.choice([0, 3, 200])) for tag in tags
        }
    return values


def random_value(layout, field, kind, chance):
    if kind == field["type"] and layout.nullable(field) and chance.random() < 0.2:
        return None
    if kind.startswith("[]"):
        return [random_value(layout, field, kind[2:], chance) for _ in range(chance.randint(0, 2))]
    if kind == "float64":
        return chance.uniform(-1e9, 1e9)
    if kind == "bool":
        return chance.random() < 0.5
    if form := codec.FORMATS.get(kind):
        return struct.unpack(f">{form}", chance.randbytes(struct.calcsize(f">{form}")))[0]
    if kind == "string":
        return "".join(chance.choices('ab"\\\n\x01é😀', k=chance.choice([0, 4, 130])))
    if kind in ("bytes", "records", "uuid"):
        return chance.randbytes(16 if kind == "uuid" else chance.choice([0, 1, 2, 3, 300]))
    return random_struct(layout, field, chance)
