import struct

import numpy as np
import pytest

from motelite import InputError, LimitError, Limits, load
from motelite.interpreter.tools import InputOptions, read_inputs
from tests.schema.samples import task_metadata
from tests.support.small_models import echo, quantizing_model

Image = pytest.importorskip("PIL.Image")

COLOR = np.random.default_rng(0).integers(0, 256, (6, 5, 3), dtype=np.uint8)
GREY = COLOR[..., 0]


@pytest.fixture
def read(tmp_path):
    def read(network, image, name="x.png", saving=None, **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **saving or {})
        return read_inputs(network, [tmp_path / name], InputOptions(**options))[0].array

    return read


@pytest.mark.parametrize(
    ("type", "scale", "zero_point", "expected"),
    [
        ("int8", 1 / 255, -128, COLOR.astype(int) - 128),
        ("int8", 1 / 127.5, -1, COLOR.astype(int) - 128),
        ("int8", 0.95, -128, np.minimum(np.rint(COLOR / 0.95), 255) - 128),
        ("uint8", 1 / 128, 128, COLOR),
        ("int16", 255 / 32767, 0, np.rint(COLOR / 255 * 32767)),
        ("uint8", None, 0, COLOR),
        ("int32", None, 0, COLOR),
    ],
)
def test_a_quantized_range_near_a_usual_one(read, type, scale, zero_point, expected):
    result = read(echo(type, (1, 6, 5, 3), scale, zero_point), COLOR)
    np.testing.assert_array_equal(result, expected[None].astype(type), strict=True)


@pytest.mark.parametrize(
    ("type", "scale"), [("float32", None), ("int8", 0.3), ("int8", 1.08), ("int16", 1 / 32767)]
)
def test_a_range_that_nothing_states_is_refused(read, type, scale):
    with pytest.raises(InputError, match=r"--pixels 0\.\.1, --pixels 0\.\.255"):
        read(echo(type, (1, 6, 5, 3), scale), COLOR)


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        ("0..1", COLOR / 255),
        ("0..255", COLOR),
        ("-1..1", COLOR / 127.5 - 1),
        ("imagenet", (COLOR / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
    ],
)
def test_named_pixel_ranges(read, pixels, expected):
    result = read(echo("float32", (6, 5, 3)), COLOR, pixels=pixels)
    np.testing.assert_allclose(result, expected, atol=1e-6)


def test_a_uint8_input_keeps_its_bytes_where_the_metadata_would_clip_them(read):
    metadata = {"TFLITE_METADATA": task_metadata(mean=[127.5], std=[127.5])}
    network = echo("uint8", (6, 5, 3), 1 / 255, metadata=metadata)
    np.testing.assert_array_equal(read(network, COLOR), COLOR)


def test_a_transparent_background_is_refused(read):
    with pytest.raises(InputError, match="transparent"):
        read(echo("uint8", (6, 5)), Image.fromarray(np.dstack([GREY, GREY])))


def test_an_odd_exif_tag_is_ignored(read):
    # The orientation is 6, and the resolution, which should be a fraction, is text.
    entries = struct.pack("<HHIHHHHI4s", 0x0112, 3, 1, 6, 0, 0x011A, 2, 4, b"odd\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    result = read(echo("uint8", (6, 5)), np.rot90(GREY), saving={"exif": exif})
    np.testing.assert_array_equal(result, GREY)


@pytest.mark.parametrize(
    ("shape", "image", "expected"),
    [
        ((1, 3, 6, 5), COLOR, COLOR.transpose(2, 0, 1)),
        ((6, 5, 3), COLOR, COLOR),
        ((1, 90), COLOR, COLOR),
        ((1, 6, 5), GREY, GREY),
        ((1, 1, 6, 5), GREY, GREY),
        ((1, 30, 1), GREY, GREY),
        ((1, 6, 5, 3), GREY, np.dstack([GREY] * 3)),
        ((1, 6, 5, 4), COLOR, np.dstack([COLOR, np.full((6, 5), 255)])),
        ((1, 6, 5, 1), COLOR, np.rint(COLOR @ [0.299, 0.587, 0.114])),
        ((1, 16), np.full((9, 7), 40, np.uint8), np.full(16, 40)),
        ((1, 12), np.full((9, 7, 3), [1, 2, 3], np.uint8), np.tile([1, 2, 3], 4)),
    ],
)
def test_layouts(read, shape, image, expected):
    np.testing.assert_array_equal(read(echo("uint8", shape), image), expected.reshape(shape))


def test_a_resizable_input_takes_the_images_size(read):
    network = echo("uint8", (1, 1, 1, 3), shape_signature=(1, -1, -1, 3))
    np.testing.assert_array_equal(read(network, COLOR), COLOR[None])


def test_mean_and_std_go_by_channel_and_override_metadata(read):
    metadata = {"TFLITE_METADATA": task_metadata(mean=[100], std=[50])}
    network = echo("float32", (1, 3, 6, 5), metadata=metadata)
    planes = COLOR.transpose(2, 0, 1).astype(float)
    np.testing.assert_allclose(read(network, COLOR)[0], (planes - 100) / 50, rtol=1e-6)
    expected = (planes - np.reshape([1, 2, 3], (3, 1, 1))) / 4
    np.testing.assert_array_equal(read(network, COLOR, mean=[1, 2, 3], std=[4])[0], expected)
    with pytest.raises(InputError, match="each of the 3 channels"):
        read(network, COLOR, mean=[1, 2])


def test_raw_pixels_are_the_tensors_bytes(read):
    result = read(echo("int8", (6, 5), 0.1), GREY, "x.bmp", raw=True)
    np.testing.assert_array_equal(result, GREY.view(np.int8))


@pytest.mark.parametrize(
    ("image", "name"),
    [
        (Image.fromarray(GREY.astype(np.uint16) * 257), "x.png"),
        (Image.fromarray(GREY.astype(np.uint16) * 257), "x.pgm"),
        (Image.fromarray((GREY / 255).astype(np.float32)), "x.tif"),
        (Image.fromarray(GREY).convert("P"), "x.gif"),
        (Image.fromarray(GREY).convert("CMYK"), "x.TIFF"),
    ],
)
def test_modes_and_depths(read, image, name):
    result = read(echo("uint8", (6, 5, 3)), image, name)
    np.testing.assert_array_equal(result, np.dstack([GREY] * 3))


def test_exif_rotation(read):
    exif = Image.Exif()
    exif[0x0112] = 6  # a viewer must turn it clockwise
    result = read(echo("uint8", (6, 5)), np.rot90(GREY), saving={"exif": exif})
    np.testing.assert_array_equal(result, GREY)


def test_refusals(read, tmp_path):
    with pytest.raises(LimitError, match="image_pixels=29"):
        read(echo("uint8", (2, 2), limits=Limits(image_pixels=29)), GREY)
    with pytest.raises(InputError, match="not the shape of one image"):
        read(echo("uint8", (1, 7)), GREY)
    whole = (tmp_path / "x.png").read_bytes()
    for content, cause in ((whole[:60], "damaged"), (b"text", "not an image")):
        (tmp_path / "x.png").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_inputs(echo("uint8", (6, 5)), [tmp_path / "x.png"])


@pytest.mark.parametrize(
    ("type", "scale", "zero_point", "expected"),
    [
        ("int8", 1, -128, [0, 100, 200, 255]),
        ("int8", 1 / 128, 0, np.array([-128, -28, 72, 127]) / 128),
        ("uint8", 1 / 255, 0, np.array([0, 100, 200, 255]) / 255),
        ("int16", 255 / 32767, 0, [0, 100, 200, 255]),
    ],
)
def test_a_float_input_takes_the_range_of_its_quantize(read, type, scale, zero_point, expected):
    network = load(quantizing_model((1, 2, 2, 1), scale, zero_point, type), backend="numpy")
    ramp = np.uint8([[0, 100], [200, 255]])
    np.testing.assert_allclose(read(network, ramp).ravel(), expected, rtol=1e-5)


def test_cropping_keeps_the_middle(read, tmp_path):
    wide, tall = echo("uint8", (1, 2, 5, 3)), echo("uint8", (1, 6, 3, 3))
    np.testing.assert_array_equal(read(wide, COLOR, crop=True)[0], COLOR[2:4])
    np.testing.assert_array_equal(read(tall, COLOR, crop=True)[0], COLOR[:, 1:4])
    with pytest.raises(InputError, match="--crop is for images"):
        read_inputs(wide, ["random"], InputOptions(crop=True))
