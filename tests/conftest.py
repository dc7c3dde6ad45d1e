import gc
import os
import sys

import pytest
from hypothesis import settings

from skm_study.sweep.workers import make_repeatable

make_repeatable()
# Tests call make themselves, and must not inherit the flags of `make -C` or `make bench`.
os.environ.pop("MAKEFLAGS", None)
sys.modules["rfc3987_syntax"] = None  # as in the command
gc.set_threshold(100_000)  # as in the workers: it speeds up imports and tracing
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def forget_old_objects():
    """TensorFlow keeps its graphs, and a search for garbage among them all takes many seconds."""
    gc.collect()
    gc.freeze()


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no core idles at the end."""
    longest = ("test_wheel.py", "test_runner.py", "test_site_in_a_browser.py", "test_estimators.py")
    items.sort(key=lambda item: item.path.name not in longest)
