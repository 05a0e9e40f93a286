"""The source is as docs/architecture.md says, by its includes and by its objects' symbols."""

import functools
import graphlib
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
    r"|v?snprintf|vasprintf|to(lower|upper)|l?labs|abort|gmtime_r|fnmatch|EVP_(En|De)codeBlock"
)


@functools.cache
def symbol_tables():
    sources = {
        str(PROGRAM.parent / each.relative_to(ROOT).with_suffix(".o")): each
        for each in ROOT.glob("proxy/*/*.c")
    }
    tables = {each: (set(), set()) for each in sources.values()}
    for line in subprocess.check_output(["nm", "-gPA", *sources], text=True).splitlines():
        path, _, rest = line.rpartition(": ")
        name, kind = rest.split()[:2]
        tables[sources[path]][kind == "U"].add(name)
    return tables


def symbols(source):
    """What its object defines for others, and what it needs of them."""
    return symbol_tables()[source]


def test_includes_point_one_way():
    order = list(IO_BY_FOLDER)
    assert set(order) == {each.name for each in (ROOT / "proxy").iterdir() if each.is_dir()}
    for path in ROOT.glob("proxy/*/*.[ch]"):
        for folder in re.findall(r'#include "([^/"]*)', path.read_text()):
            assert order.index(folder) <= order.index(path.parent.name), f"{path} includes {folder}"


def test_no_files_call_each_other_in_a_cycle():
    sources = list(ROOT.glob("proxy/*/*.c"))
    home = {name: each for each in sources for name in symbols(each)[0]}
    callees = {each: {home[name] for name in symbols(each)[1] if name in home} for each in sources}
    assert len(list(graphlib.TopologicalSorter(callees).static_order())) == len(sources)


def test_every_kafka_field_that_the_source_names_exists():
    """A lookup by a mistyped name would read as absent."""
    table = ROOT / "proxy/wire/table.c"
    known = set(re.findall(r'"(\w+)"', table.read_text()))
    reads = re.compile(r"kf_get(_number|_text)?\(")
    readers = [each for each in ROOT.glob("proxy/*/*.[ch]") if reads.search(each.read_text())]
    lookups = r'kf_get(?:_number|_text)?\((?:[^()";]|\([^()]*\))*"([^"]*)"'
    names = {
        (each.name, name)
        for each in readers
        for pattern in (lookups, r'"([A-Z][a-z]+(?:[A-Z][a-z]*)*)"')
        for name in re.findall(pattern, each.read_text())
    }
    assert len(names) > 100
    assert {each for each in names if each[1] not in known | {"RoundRobinAssigner"}} == set()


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
    functions = {each for each in defined - needed if each.startswith("kf_")}
    assert not {each for each in functions if each not in inline_callers}
