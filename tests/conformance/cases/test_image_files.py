"""Reading pictures that other programs wrote."""

import os
import shutil
import subprocess

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin
from resizecheck import InputError
from resizecheck.conformance.cases.image_files import find_files, read_files, read_image
from resizecheck.conformance.cases.images import InputImage
from resizecheck.explain.probe.images import generated

PHOTO = generated(24, 32)["photo-like"]
DEEP = PHOTO.astype(np.uint16) * 256 + 77


def pixels_of(path):
    return read_image(path).pixels


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual, expected)


@pytest.fixture
def convert(tmp_path):
    """Have ImageMagick write 16-bit values, which it is given raw."""
    if not shutil.which("convert"):
        assert not os.environ.get("CI"), "CI must install ImageMagick"
        pytest.skip("ImageMagick's convert is not on PATH")

    def write(name, *options, pixels=DEEP, colours="rgb"):
        raw = ["-size", "32x24", "-depth", "16", "-endian", "LSB", f"{colours}:-"]
        subprocess.run(["convert", *raw, *options, tmp_path / name], input=pixels.tobytes(), check=True)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "arguments",
    [
        "a.png",
        "a.png -interlace PNG",
        "a.ppm",
        "a.ppm -compress none",
        "a.jp2 -quality 0",
        "a.tif -compress lzw",
        "a.tif -compress zip -interlace plane",
        "a.tif -compress lzw -define tiff:endian=msb -define tiff:tile-geometry=16x16",
    ],
)
def test_sixteen_bits_from_imagemagick(convert, arguments):
    assert_same(pixels_of(convert(*arguments.split())), DEEP)


def test_cmyk_keeps_its_four_channels_and_is_not_taken_for_alpha(convert, tmp_path):
    inks = np.dstack([DEEP, DEEP[::-1, :, 0]])
    deep = read_image(convert("deep.tif", "-compress", "lzw", pixels=inks, colours="cmyk"))
    assert_same(deep.pixels, inks)
    Image.frombytes("CMYK", (32, 24), (inks >> 8).astype(np.uint8).tobytes()).save(tmp_path / "bytes.tif")
    shallow = read_image(tmp_path / "bytes.tif")
    assert_same(shallow.pixels, (inks >> 8).astype(np.uint8))
    assert deep.kind == shallow.kind == "plain"


@pytest.mark.parametrize("name", ["a.sgi", "a.dpx", "a.pam"])
def test_what_cannot_be_read_whole_is_refused(convert, name):
    with pytest.raises(InputError, match=f"{name}.*Convert it to PNG or TIFF"):
        read_image(convert(name))


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.png", DEEP),
        ("a.ppm", DEEP),
        ("a.pgm", DEEP[..., :1]),
        ("a.tif", DEEP),
        ("a.tif", PHOTO),
        ("a.tif", (DEEP // 2).astype(np.int16) - 9000),
        ("a.tif", PHOTO[..., :1].astype(np.float32) / 7),
        ("a.tif", PHOTO.astype(np.float64) / 7),
        ("a.bmp", PHOTO),
    ],
    ids=lambda value: str(getattr(value, "dtype", value)),
)
def test_what_opencv_writes(tmp_path, name, pixels):
    assert cv2.imwrite(str(tmp_path / name), pixels[..., ::-1])
    assert_same(pixels_of(tmp_path / name), pixels)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32", "float16", "float32"])
@pytest.mark.parametrize("channels", [1, 3, 5])
@pytest.mark.parametrize("compression", ["lzw", "deflate"])
def test_a_tiff_of_each_dtype(tmp_path, dtype, channels, compression):
    pixels = np.random.default_rng(0).integers(-(2**31), 2**31, (9, 7, channels))
    pixels = (pixels / 2**20 if dtype.startswith("float") else pixels).astype(dtype)
    tifffile.imwrite(
        tmp_path / "a.tif",
        pixels.squeeze(),
        photometric="rgb" if channels == 3 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        compression=compression,
        predictor=True,
    )
    assert_same(pixels_of(tmp_path / "a.tif"), pixels.astype("float64" if dtype == "uint32" else dtype))


@pytest.mark.parametrize("name", ["a.jfif", "a.mpo", "a.ppm", "a.jp2", "a.webp", "a.tga"])
def test_what_pillow_writes(tmp_path, name):
    Image.fromarray(PHOTO).save(tmp_path / name)
    assert_same(pixels_of(tmp_path / name), np.asarray(Image.open(tmp_path / name)))


def test_avif_and_jpeg_xl_keep_their_bits(tmp_path):
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(DEEP >> 4, level=100, bitspersample=12))
    (tmp_path / "b.avif").write_bytes(imagecodecs.avif_encode(PHOTO, level=100))
    (tmp_path / "c.jxl").write_bytes(imagecodecs.jpegxl_encode(DEEP, lossless=True))
    for name, expected in [("a.avif", DEEP >> 4), ("b.avif", PHOTO), ("c.jxl", DEEP)]:
        assert_same(pixels_of(tmp_path / name), expected)


def test_an_array_of_half_floats(tmp_path):
    np.save(tmp_path / "a.npy", PHOTO.astype(">f2"))
    assert_same(pixels_of(tmp_path / "a.npy"), PHOTO.astype(np.float16))


def test_a_channels_first_array_is_not_guessed_at(tmp_path):
    np.save(tmp_path / "chw.npy", PHOTO.transpose(2, 0, 1))
    with pytest.raises(InputError, match="channels-first"):
        read_image(tmp_path / "chw.npy")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(PHOTO).save(path := tmp_path / f"turned{suffix}", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert_same(pixels_of(path), upright)
    if suffix == ".tif":
        tifffile.imwrite(path, DEEP, photometric="rgb", extratags=[(274, "H", 1, orientation)])
        assert_same(pixels_of(path), upright.astype(np.uint16) * 256 + 77)


def test_palettes_are_expanded(tmp_path):
    palette = Image.fromarray(PHOTO).quantize(16)
    palette.save(tmp_path / "plain.png")
    palette.save(tmp_path / "clear.png", transparency=0)
    assert np.array_equal(pixels_of(tmp_path / "plain.png"), palette.convert("RGB"))
    assert np.array_equal(pixels_of(tmp_path / "clear.png")[..., 3] == 0, np.asarray(palette) == 0)


@pytest.mark.parametrize("pixels", [PHOTO, PHOTO[..., :1], DEEP[..., :1]], ids=["rgb", "grey", "deep"])
def test_a_colour_key_becomes_alpha(tmp_path, pixels):
    key = pixels[3, 4].tolist()
    encoded = imagecodecs.png_encode(np.ascontiguousarray(pixels.squeeze()))
    with (tmp_path / "a.png").open("wb") as file:  # an old Pillow cannot write a 16-bit key
        file.write(encoded[:33])  # the signature and IHDR
        PngImagePlugin.putchunk(file, b"tRNS", np.array(key, ">u2").tobytes())
        file.write(encoded[33:])
    read = read_image(tmp_path / "a.png")
    assert_same(read.stored_pixels, pixels)
    assert np.array_equal(read.pixels[..., -1] == 0, (pixels == key).all(axis=-1))


@pytest.mark.parametrize(
    "name",
    ["a.png", "a.ppm", "a.tif", "a.jp2", "deflate.tif", "bytes.tif", "bytes.png", "bytes.jpg", "a.npy"],
)
def test_a_truncated_file_is_refused(tmp_path, name):
    path = tmp_path / name
    if name == "a.npy":
        np.save(path, DEEP)
    elif name == "deflate.tif":
        tifffile.imwrite(path, DEEP, photometric="rgb", compression="deflate", rowsperstrip=4)
    else:
        cv2.imwrite(str(path), np.tile(PHOTO if name.startswith("bytes") else DEEP, (3, 3, 1)))
    whole = path.read_bytes()
    for share in (0, 0.002, 0.02, 0.3, 0.6, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=f"cannot read .*{name}: .+"):
            read_image(path)


def test_every_file_of_a_folder_is_accounted_for(tmp_path):
    for name in ("a.JPG", "old.png/b.png", ".ipynb_checkpoints/a.png", "._a.png", "c.download"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PHOTO).save(tmp_path / name, "PNG")
    (tmp_path / "labels.txt").write_text("cat")
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    (tmp_path / "old.png/again").symlink_to(tmp_path)
    (tmp_path / "gone.png").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    outcomes = {
        os.path.relpath(each.name, tmp_path): "read" if isinstance(each, InputImage) else each.must_be_picture
        for each in read_files(find_files([tmp_path]))
    }
    assert outcomes == {
        **dict.fromkeys(["a.JPG", "old.png/b.png", "c.download"], "read"),
        **dict.fromkeys(["phone.heic", "gone.png"], True),
        **dict.fromkeys(["labels.txt", "pipe"], False),
    }
