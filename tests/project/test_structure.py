"""The source is as docs/architecture.md says, by its includes and by its objects' symbols."""

import functools
import re
import subprocess

import pytest

from support.kafault import PROGRAM, ROOT

ARCHITECTURE = (ROOT / "docs/architecture.md").read_text()
IO_BY_FOLDER = dict(re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", ARCHITECTURE, re.MULTILINE))
# Everything from outside that a folder without I/O may call.
PURE = re.compile(
    r"kf_.*|KF_.*|__[au]b?san_.*|_GLOBAL_OFFSET_TABLE_|__stack_chk_fail|__assert_fail|__errno_location|__ctype_.*"
    r"|json_(?!load_file|loadf|dump_file|dumpf).*|mem.*|str.*|[cm]alloc|realloc|free|qsort|bsearch"
    r"|v?snprintf|vasprintf|to(lower|upper)|l?labs|abort|gmtime_r|fnmatch"
)


@functools.cache
def symbols(source):
    """What its object defines for others, and what it needs of them."""
    path = PROGRAM.parent / source.relative_to(ROOT).with_suffix(".o")
    lines = subprocess.check_output(["nm", "-gP", path], text=True).splitlines()
    table = [line.split()[:2] for line in lines]
    return {name for name, kind in table if kind == "T"}, {
        name for name, kind in table if kind == "U"
    }


def test_includes_point_one_way():
    order = list(IO_BY_FOLDER)
    assert set(order) == {each.name for each in (ROOT / "proxy").iterdir() if each.is_dir()}
    for path in ROOT.glob("proxy/*/*.[ch]"):
        for folder in re.findall(r'#include "([^/"]*)', path.read_text()):
            assert order.index(folder) <= order.index(path.parent.name), f"{path} includes {folder}"


@pytest.mark.parametrize("folder", [name for name, io in IO_BY_FOLDER.items() if io == "no"])
def test_a_folder_without_io_does_none(folder):
    does_io = [each for each in ROOT.glob("proxy/*/*.c") if IO_BY_FOLDER[each.parent.name] != "no"]
    impure = set().union(*(symbols(each)[0] for each in does_io))
    calls = {
        f"{path.name}: {name}"
        for path in ROOT.glob(f"proxy/{folder}/*.c")
        for name in symbols(path)[1]
        if name in impure or not PURE.fullmatch(name)
    }
    # The last words of a process that is out of memory.
    assert not calls - {
        f"memory.c: {each}" for each in ("fputs", "fwrite", "stderr", "_exit", "_Exit")
    }


def test_every_exported_function_is_used_by_another_file():
    tables = [symbols(each) for each in ROOT.glob("proxy/*/*.c")]
    defined, needed = (set().union(*column) for column in zip(*tables, strict=True))
    inline_callers = "".join(
        re.findall(
            r"^{\n.*?^}",
            "".join(each.read_text() for each in ROOT.glob("proxy/*/*.h")),
            re.M | re.S,
        )
    )
    assert {each for each in defined - needed if each not in inline_callers} == {"main"}
