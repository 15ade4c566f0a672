"""`identify` on one picture and its result."""

import numpy as np
from PIL import Image
from resizecheck import Spec
from resizecheck.explain.identify.identification import identify_pair
from resizecheck.explain.probe import images
from resizecheck.reports.compare import identity_text

PHOTO = images.generated(96, 128)["photo-like"]


def resized(size, resample, **options):
    return np.asarray(Image.fromarray(PHOTO).resize(size, resample, **options))


def test_one_saved_pair_is_enough():
    photo = images.generated(120, 260)["photo-like"]
    identity = identify_pair(
        "pair", photo, np.asarray(Image.fromarray(photo).resize((103, 71), Image.LANCZOS))
    )
    assert identity.spec == Spec(kernel="lanczos", antialias=True, edge="renormalize")
    assert "pillow.lanczos" in identity.profiles
    assert "alpha" not in identity_text.text(identity)


def test_a_pair_that_only_enlarges_cannot_show_antialiasing():
    photo = images.generated(40, 50)["photo-like"]
    identity = identify_pair(
        "pair", photo, np.asarray(Image.fromarray(photo).resize((83, 71), Image.BILINEAR))
    )
    assert identity.verdict == "ambiguous"
    assert {each.antialias for each in [identity.spec, *identity.alternatives]} == {False, True}


def test_nearest_is_found_though_its_ties_go_both_ways():
    identity = identify_pair("pair", PHOTO, resized((224, 224), Image.NEAREST))
    assert identity.spec.kernel == "nearest"
    assert "pillow.nearest" in identity.profiles


def test_a_centre_crop_is_a_window():
    identity = identify_pair("pair", PHOTO, resized((55, 55), Image.BICUBIC, box=(16, 0, 112, 96)))
    assert identity.spec == Spec(
        kernel="cubic", antialias=True, edge="renormalize", window=(0, 0.125, 1, 0.875)
    )


def test_reversed_channels_are_found():
    identity = identify_pair("pair", PHOTO, resized((75, 53), Image.BICUBIC)[..., ::-1])
    assert (identity.tone.order, identity.spec.kernel) == ((2, 1, 0), "cubic")


def test_another_picture_has_no_nearest():
    identity = identify_pair("pair", PHOTO, resized((75, 53), Image.BICUBIC)[::-1])
    assert (identity.verdict, identity.nearest) == ("unknown", None)
