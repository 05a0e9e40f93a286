"""No scenario is added without its help, its row in the manual and a test on a real cluster."""

import ast
import itertools
import re

from support.kafault import ROOT, kafault


def default_cluster_tests():
    for path in ROOT.glob("tests/cluster/test_*.py"):
        for each in ast.parse(path.read_text()).body:
            is_test = isinstance(each, ast.FunctionDef) and each.name.startswith("test_")
            if is_test and "pytest.mark.matrix" not in map(ast.unparse, each.decorator_list):
                yield each


def played_by(test):
    """The strings that it gives to a `play` fixture or to kafault after -s, or that it requires."""
    yield from re.findall(r'require "([\w-]+)"', ast.unparse(test))
    for call in (each for each in ast.walk(test) if isinstance(each, ast.Call)):
        words = [each.value if isinstance(each, ast.Constant) else None for each in call.args]
        if ast.unparse(call.func) in ("play", "play_processes"):
            yield from words
        yield from (name for option, name in itertools.pairwise(words) if option == "-s")


def test_every_scenario_is_listed_explained_documented_and_played():
    lines = kafault("scenarios").stdout.splitlines()
    listed = [line.split()[0] for line in lines]
    assert listed == sorted(each.stem for each in ROOT.glob("scripts/*.lua"))
    assert max(map(len, lines)) <= 100
    played = {name for test in default_cluster_tests() for name in played_by(test)}
    assert set(listed) - played == set()
    for name in listed:
        assert "\n  within " in kafault("scenarios", name).stdout
        assert f"| `{name}` |" in (ROOT / "docs/scenarios.md").read_text()
        assert f"scripts/{name}.lua" in (ROOT / "Makefile.am").read_text()
    assert "mode=disconnect" in kafault("scenarios", "kill-member").stdout
