"""What only a GPU can show, on a user's own function. `tox -e cuda` runs it."""

import resizecheck

KERNEL = """
import torch

def resize(x, size):
    y = torch.from_numpy(x.copy()).cuda()
    for axis, m in enumerate(size):
        n = y.shape[axis]
        past = (axis, n) == (1, 4)
        y = y.index_select(axis, (2 * torch.arange(m, device="cuda") + 1) * n // (2 * m) + past * (m == 3))
    return y
"""


def test_a_bad_access_costs_only_its_own_case(tmp_path):
    (tmp_path / "my.py").write_text(KERNEL)
    (tmp_path / "tiny.toml").write_text('[[family]]\naxis = "1..6 -> 1..5"\nother = "3->4"')
    results = resizecheck.run(
        f"{tmp_path}/my.py:resize", like="pillow.nearest", matrix=f"{tmp_path}/tiny.toml"
    )
    assert [(each.case.source, each.case.size) for each in results.failures] == [((3, 4), (4, 3))]
    assert "device-side assert" in results.failures[0].finding.message
    assert results.summary.passed == 29
