"""Each call that `match` prints runs, and gives what the adapter that is gated gives."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import printed_calls
import pytest
from resizecheck import Spec
from resizecheck.backends import catalog
from resizecheck.backends.arguments import built_from
from resizecheck.backends.declaration import Declaration
from resizecheck.conformance.operators.protocol import Sample
from resizecheck.conformance.operators.registry import operator_of
from resizecheck.conformance.plan.chunks import DERIVED
from resizecheck.conformance.run.executor import WorkerExecutor
from resizecheck.explain.compare.resizers import ImageResizer
from resizecheck.explain.probe.prober import Prober

CHOSEN, PYTHON = os.environ.get("LIBRARY"), os.environ.get("LIBRARY_PYTHON")
LIBRARIES = [CHOSEN] if CHOSEN else ["pillow", "opencv", "torch", "onnxruntime", "scipy", "skimage"]
SOURCE, SIZES = (32, 64), [(8, 16), (80, 160)]
# Between them, these need every argument that a call can be built from, with each of its values.
COORDS = ["half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"]
WANTED = [
    *(Spec(kernel="cubic", cubic_a=-0.6, coords=each) for each in COORDS),
    *(Spec(kernel="nearest", nearest_rounding=each) for each in ("floor", "ceil", "round_prefer_ceil")),
    Spec(kernel="nearest", coords="asymmetric", nearest_rounding="round_prefer_floor"),
    Spec(kernel="cubic", edge="renormalize"),
    Spec(kernel="linear", antialias=True, edge="renormalize"),
    Spec(kernel="cubic", antialias=True),
]


@pytest.mark.parametrize("library", [name for name in LIBRARIES if hasattr(printed_calls, name)])
def test_every_printed_call_runs_and_is_the_one_that_is_gated(library, tmp_path):
    backend = catalog.build(library, Declaration(extends=library, python=PYTHON), tmp_path)
    built = [profile for spec in WANTED if (profile := built_from(spec, backend))]
    noise = np.random.default_rng(0).integers(60, 200, (*SOURCE, 4))
    calls, expected = [], []
    with WorkerExecutor() as executor:
        version = executor.load(backend, backend.profiles[0], "default").version
        for profile in (each.for_version(version) for each in (*backend.profiles, *built)):
            if not profile.supports or "depth" in profile.call:
                continue
            dtypes = [each for table in profile.supports for each in table.dtypes]
            dtype = "uint8" if "image" in profile.call.replace(".image.", "") else "float32"
            x = noise[..., : 4 if profile.spec.has_alpha else 3].astype(
                dtype if dtype in dtypes else dtypes[0]
            )
            for size in SIZES[:1] if "thumbnail" in profile.call else SIZES:
                sample = ImageResizer(Prober(executor, backend, profile)).resize(x, size)
                calls.append((profile.call, x.tolist(), x.dtype.name, size))
                expected.append(sample.output)
                if profile in built:  # the gate has not judged it
                    verdict = operator_of(sample.case).judge(profile, DERIVED.policy, Sample(*sample))
                    assert not verdict.finding or verdict.finding.only_ties, profile.call
    (tmp_path / "calls.json").write_text(json.dumps(calls))
    command = [PYTHON or sys.executable, Path(printed_calls.__file__), library, "calls.json", "results.npz"]
    subprocess.run(command, cwd=tmp_path, check=True)
    results = np.load(tmp_path / "results.npz").values()
    assert len(calls) >= 8
    for (call, *_), got, wanted in zip(calls, results, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=0.01, err_msg=call)
