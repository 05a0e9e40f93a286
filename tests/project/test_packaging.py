"""What comes with the program: its pages, completion, the workflow and the build's use of brew."""

import re
import shutil
import subprocess

import pytest

from support.kafault import PROGRAM, ROOT, kafault
from support.manual import PAGES
from support.programs import program

COMPLETIONS = {
    "re": {"report", "replay"},
    "run --fresh": {"--fresh-groups"},
    "report --f": {"--format", "--from"},
    "run -s zom": {"zombie", "zombie-transaction"},
    "ctl await-": {"await-caught-up", "await-commit", "await-hit", "await-script"},
    "run -- --fresh": set(),
}
SHELLS = {
    "bash": """source packaging/completion/kafault
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _kafault "$1" "${@: -1}" "${@: -2:1}"
        printf '%s\\n' "${COMPREPLY[@]}" """,
    # zsh's own functions work only at a terminal.
    "zsh": """_describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }; _normal() { }
        words=("$@") CURRENT=$# PREFIX=$words[-1]
        fpath=(packaging/completion); autoload _kafault; _kafault""",
}


def output_of(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, check=True, cwd=ROOT, **options
    ).stdout


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_offers_what_fits(shell):
    for line, expected in COMPLETIONS.items():
        offered = output_of(program(shell), "-c", SHELLS[shell], shell, PROGRAM, *line.split())
        assert set(offered.split()) == expected, line


def test_each_command_has_a_sound_man_page_with_all_its_options():
    for command in re.findall(r"^  (\w+)", kafault("--help").stdout, re.MULTILINE):
        page = PROGRAM.with_name(f"kafault-{command}.1")
        assert not output_of(
            program("mandoc"), "-Tlint", "-Wwarning", page, page.with_name("kafault.1")
        )
        terms = "".join(re.findall(r"\\fB.*\\fR", page.read_text())).replace("\\-", "-")
        options = re.findall(r"^ +(?:-., )?(--[\w-]+)", kafault(command, "--help").stdout, re.M)
        assert re.findall(r"--[\w-]+", terms) == options


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere_and_every_page_is_listed_and_installed():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {path}#{anchor}"
    for page in PAGES[1:]:
        for lister in ("README.md", "Makefile.am"):
            assert f"docs/{page.name}" in (ROOT / lister).read_text()


def test_the_workflow_passes_actionlint():
    assert not output_of(program("actionlint"), ".github/workflows/ci.yml")


def test_without_apt_what_is_missing_comes_from_homebrew(tmp_path):
    for name in ("bash", "sh", "dirname", "basename", "make"):
        (tmp_path / name).symlink_to(shutil.which(name))
    stand_ins = {
        "brew": f'[ "$1" = --prefix ] && echo /kegs || echo "$@" >{tmp_path}/asked',
        "cc": "",
        "pkg-config": '[ "$2" = zlib ]',
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    steps = "source tools/lib/setup.sh; need_build_tools; need_cluster_tools; install_missing"
    said = output_of("bash", "-euc", f"{steps}; echo $PKG_CONFIG_PATH", env={"PATH": str(tmp_path)})
    formulae = (
        "autoconf automake libevent openssl@3 jansson libpcap librdkafka lua@5.4 python openjdk"
        " maven"
    )
    assert (tmp_path / "asked").read_text() == f"install {formulae}\n"
    assert "/kegs/opt/lua@5.4/lib/pkgconfig" in said


def test_fedoras_name_for_lua_is_accepted(tmp_path):
    (tmp_path / "pkg-config").write_text("#!/bin/sh\ncase $2 in lua[5-]*) exit 1;; esac\n")
    (tmp_path / "pkg-config").chmod(0o755)
    (tmp_path / "dpkg-query").symlink_to(shutil.which("false"))
    steps = 'source tools/lib/setup.sh; need_build_tools; echo "${missing[*]}"'
    assert "lua" not in output_of("bash", "-ec", steps, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
