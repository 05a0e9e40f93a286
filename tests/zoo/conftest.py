import pytest


def pytest_collection_modifyitems(config, items):
    """Only the quick entries run, unless the command line names a path."""
    if config.args_source != pytest.Config.ArgsSource.ARGS:
        slow = [item for item in items if item.get_closest_marker("whole_zoo")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


def pytest_terminal_summary(terminalreporter):
    verdicts = [
        text
        for report in terminalreporter.getreports("passed")
        for name, text in report.user_properties
        if name == "zoo"
    ]
    if verdicts:
        terminalreporter.section("the zoo")
        terminalreporter.line("\n".join(sorted(verdicts)))
