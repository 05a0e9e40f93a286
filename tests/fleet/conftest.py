import pytest


def pytest_collection_modifyitems(config, items):
    """Only a few cases run, unless the command line names a path."""
    if config.args_source != pytest.Config.ArgsSource.ARGS:
        slow = [item for item in items if item.get_closest_marker("whole_fleet")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]
