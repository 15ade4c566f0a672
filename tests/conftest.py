"""Keeps `make test` short, by leaving most cases of the slow sweeps to `make test-full`."""

from collections import Counter

import pytest


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        if marker := item.get_closest_marker("one_in"):
            if seen[item.function] % marker.args[0]:
                item.add_marker("full")
            seen[item.function] += 1
