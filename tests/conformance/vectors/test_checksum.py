"""`verify` judges only the inputs that were exported."""

import json

import pytest


@pytest.mark.parametrize("has_checksum", [True, False])
def test_zeroed_inputs_with_zeroed_outputs_do_not_pass(project, has_checksum):
    project("export", "v", "--like", "pillow.nearest", "--matrix", "tiny.toml")
    folder = project.path / "v"
    if not has_checksum:
        manifest = json.loads((folder / "vectors.json").read_text())
        del manifest["inputs_sha256"]
        (folder / "vectors.json").write_text(json.dumps(manifest))
    (folder / "outputs.bin").write_bytes((folder / "lowest.bin").read_bytes())
    assert "inputs.bin" not in project("verify", "v", "--policy", "absolute:255")
    for name in ("inputs.bin", "outputs.bin"):
        (folder / name).write_bytes(bytes((folder / name).stat().st_size))
    assert "does not hold the inputs that were exported" in project("verify", "v", status=2)
