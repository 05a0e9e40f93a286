"""Reads each CLIENT/BUG/entry.toml. docs/zoo.md explains the keys."""

import dataclasses
import tomllib
from collections.abc import Sequence
from pathlib import Path

ZOO = Path(__file__).parent


@dataclasses.dataclass
class Entry:
    folder: Path
    affected: Sequence[str]
    report: str
    trigger: str
    bug: str
    symptom: str
    fixed: str | None = None
    caught_by: str | None = None
    arguments: Sequence[str] = ()
    options: Sequence[str] = ()
    partitions: int = 4
    replicas: int = 1
    attempts: int = 1
    second_member: bool = False
    second_topic: bool = False
    quick: bool = False

    @property
    def client(self):
        return self.folder.parent.name

    @property
    def check(self):
        return None if self.caught_by == "script" else self.caught_by

    @property
    def name(self):
        return f"{self.client}/{self.folder.name}"


ENTRIES = [
    Entry(path.parent, **tomllib.loads(path.read_text()))
    for path in sorted(ZOO.glob("*/*/entry.toml"))
]
