"""A region is named only where it says something."""

import numpy as np
from resizecheck.explain.diagnose.regions import LARGEST_SHARE, _on_lines
from resizecheck.reports.run.sentences import sentence


def named(columns):
    flags = np.zeros((1, 4096, 1), bool)
    flags[:, columns] = True
    return [sentence(region.statement) for region in _on_lines([flags], "W") if region.share <= LARGEST_SHARE]


def test_seams_are_named():
    assert "The wrong values all lie in columns 0, 127 of every 128." in named(
        np.r_[127:4096:128, 128:4096:128]
    )


def test_columns_scattered_over_the_whole_period_are_no_region():
    phases = np.random.default_rng(0).choice(128, 60, replace=False)
    assert named((phases + 128 * np.arange(3)[:, None]).ravel() + 1024) == []
