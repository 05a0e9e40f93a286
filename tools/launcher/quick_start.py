"""What a broker's first start leaves in the cache, so that later ones are quicker."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from kafka_artifacts import cache_directory


def lower_priority() -> None:
    os.nice(19)


class QuickStart:
    """A formatted log directory for each role, and the JVM's archive of the broker's classes."""

    def __init__(self, java: str, libraries: Path) -> None:
        files = [Path(java).resolve(), *sorted(libraries.glob("*.jar"))]
        versions = "".join(f"{each} {each.stat().st_mtime_ns}\n" for each in files)
        name = hashlib.sha256(versions.encode()).hexdigest()[:16]
        self.directory = cache_directory() / "quick-start" / name
        self.archive = self.directory / "classes.jsa"
        self.draft = self.directory / f"draft-{os.getpid()}-{id(self)}"
        self.archiver: subprocess.Popen[bytes] | None = None
        self.directory.mkdir(parents=True, exist_ok=True)

    def keep(self, source: Path, name: str) -> None:
        """Whole or not at all, since other clusters may be starting."""
        shutil.copytree(source, self.draft)
        try:
            self.draft.rename(self.directory / name)
        except OSError:
            shutil.rmtree(self.draft)

    def restore(self, name: str, target: Path) -> bool:
        kept = self.directory / name
        return kept.is_dir() and bool(shutil.copytree(kept, target))

    def jvm_flags(self, own_list: Path) -> list[str]:
        if self.archive.exists():
            return [f"-XX:SharedArchiveFile={self.archive}", "-Xshare:auto"]
        return [f"-XX:DumpLoadedClassList={own_list}"]

    def begin_archive(self, java: list[str], own_list: Path, prepare: Callable[[], None]) -> None:
        """It takes some seconds, beside the running cluster. A short run leaves it to the next."""
        if self.archive.exists() or not own_list.exists():
            return
        whole_lines = own_list.with_suffix(".whole")
        whole_lines.write_bytes(own_list.read_bytes().rpartition(b"\n")[0] + b"\n")
        files = [f"-XX:SharedClassListFile={whole_lines}", f"-XX:SharedArchiveFile={self.draft}"]

        def prepare_archiver() -> None:
            prepare()
            lower_priority()

        self.archiver = subprocess.Popen(
            [*java, "-Xshare:dump", *files],
            cwd=own_list.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=prepare_archiver,
        )

    def end_archive(self) -> None:
        if self.archiver is not None:
            self.archiver.kill()
            if self.archiver.wait() == 0:
                self.draft.replace(self.archive)
            self.draft.unlink(missing_ok=True)
            self.archiver = None
