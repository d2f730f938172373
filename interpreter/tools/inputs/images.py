"""Images, fitted to an input's size, channels, layout and pixel range."""

import math
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.binding import (
    PIXEL_FLAGS,
    PIXEL_RANGES,
    Input,
    InputBinding,
    Normalization,
    Region,
    SourceImage,
    quantized_form,
)
from motelite.interpreter.tools.inputs.files import open_file
from motelite.schema.errors import InputError, LimitError, MissingExtraError, MoteliteError
from motelite.schema.tensor import Array, Shape, TensorSpec

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # Pillow has a mode for each number of channels.
_MAX_TRANSPARENT = 0.01  # This fraction allows for rounded corners, which hardly matter.
_WHITE = 255
_SIGNED_BYTES = (np.array([128.0]), np.array([1.0]))
# These are fractions of a range. A calibration set need not reach both black and white.
_NEAR, _EXACT = 0.15, 1.5 / _WHITE


@dataclass(frozen=True)
class _Layout:
    width: int
    height: int
    channels: int
    shape: Shape
    channels_first: bool = False


def read_image(path: Path, binding: InputBinding) -> Input:
    try:
        from PIL import Image, UnidentifiedImageError
    except ImportError:
        raise MissingExtraError.of("images", "reading images needs Pillow") from None

    with open_file(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=_FORMATS)
            binding.limits.check(
                "image_pixels", math.prod(image.size), "the image's size in pixels"
            )
            steps = [f"{image.width}x{image.height} {image.mode} image"]
            image.load()
            _turn_upright(image, steps)
        except MoteliteError:
            raise
        except Image.DecompressionBombError as error:
            raise LimitError(f"the image is far above the limit image_pixels: {error}") from None
        except UnidentifiedImageError:
            raise InputError(f"this is not an image in {', '.join(_FORMATS)} format") from None
        except (OSError, ValueError, SyntaxError, TypeError, EOFError, RuntimeError) as error:
            raise InputError(f"the image is damaged: {error}") from None
    return _fitted(image, steps, binding)


def from_packed_pixels(words: Array, binding: InputBinding) -> Input:
    """`words` has 0xRRGGBB for each of the input's pixels, row by row."""
    try:
        from PIL import Image
    except ImportError:
        raise MissingExtraError.of("images", "reading pixels needs Pillow") from None

    layout = _layout(binding.spec, (words.size, 1))
    if layout.width * layout.height != words.size:
        raise InputError(f"input {binding.spec} does not have {words.size:,} pixels")
    content = words.astype(">u4").tobytes()
    image = Image.frombytes("RGB", (layout.width, layout.height), content, "raw", "XRGB")
    return _fitted(image, [f"{words.size:,} pixels as 0xRRGGBB"], binding)


def _fitted(image: "Image", steps: list[str], binding: InputBinding) -> Input:
    from PIL.Image import Resampling

    layout = _layout(binding.spec, image.size)
    binding.limits.check("image_pixels", layout.width * layout.height, "the resized image's size")
    source = SourceImage(image, _crop_box(image, layout, binding.options.crop, steps))
    if image.has_transparency_data and layout.channels != 4:
        _require_opaque(image)
    image = _with_channels(image, layout.channels, steps)
    if source.crop != (0, 0, *image.size):
        image = image.crop(source.crop)
    if image.size != (layout.width, layout.height):
        # Signed bytes wrap around between 127 and 128, so they cannot be blended.
        wraps = binding.options.raw and binding.spec.dtype == np.int8
        method = Resampling.NEAREST if wraps else Resampling.BILINEAR
        image = image.resize((layout.width, layout.height), method)
        steps.append(f"resized to {layout.width}x{layout.height}")
    pixels = np.asarray(image).reshape(layout.height, layout.width, -1)
    if pixels.shape[-1] != layout.channels:  # Pillow has no colour mode for 16-bit or float grey.
        pixels = np.dstack([pixels] * 3 + [np.full_like(pixels, _WHITE)] * (layout.channels - 3))
    if binding.options.raw:
        pixels, convert = np.rint(pixels).astype(np.uint8), conversion.from_stored
    else:
        (pixels, step), convert = _pixel_values(pixels, binding), conversion.from_real
        steps.append(step)
    if layout.channels_first and layout.channels > 1:
        pixels = pixels.transpose(2, 0, 1)
        steps.append("channels first")
    result = convert(binding.spec, pixels.reshape(1, *layout.shape))
    return replace(conversion.after(steps, result), image=source, kind="images")


def _require_opaque(image: "Image") -> None:
    transparent = np.mean(np.asarray(image.convert("RGBA"))[..., 3] < 0.95 * _WHITE)
    if transparent > _MAX_TRANSPARENT:
        raise InputError(
            f"{transparent:.0%} of its pixels are transparent, and the answer depends on what is "
            "behind them; save it on the background that the model was trained on, or give "
            "--preprocess FILE.py:FUNCTION"
        )


def as_rgb(image: "Image") -> Array:
    """Rows of RGB bytes, for drawing on."""
    return np.asarray(_with_channels(image, 3, []).convert("RGB"))


def _turn_upright(image: "Image", steps: list[str]) -> None:
    from PIL import ExifTags, ImageOps

    with suppress(struct.error, SyntaxError, ValueError):  # Viewers ignore damaged EXIF data too.
        if image.getexif().get(ExifTags.Base.Orientation) in range(2, 9):
            # Pillow would write the tags back into `info`, and fail on any that is odd.
            image.info = {key: image.info[key] for key in image.info.keys() & {"transparency"}}
            ImageOps.exif_transpose(image, in_place=True)
            steps.append("turned upright")


def _layout(spec: TensorSpec, size: tuple[int, int]) -> _Layout:
    refusal = InputError(f"input {spec} is not the shape of one image with 1, 3 or 4 channels")
    signature = spec.shape_signature or spec.shape
    batch = 1 if spec.shape[:1] == (1,) else 0
    while spec.rank - batch > 3 and spec.shape[batch] == 1:
        batch += 1
    extents = list(signature[batch:])
    if sum(extent != 1 for extent in extents) <= 1:
        # A flat input is a square, grey or RGB, unless the image has just its number of values.
        squares = [(side := math.isqrt(spec.size // depth), side, depth) for depth in (1, 3)]
        for each in ((*size, 1), (*size, 3), *squares):
            if math.prod(each) == spec.size > 0:
                return _Layout(*each, spec.shape)
        raise refusal
    if len(extents) == 2:
        at, channels = 0, 1
    elif len(extents) == 3 and extents[2] in _MODES:
        at, channels = 0, extents[2]
    elif len(extents) == 3 and extents[0] in _MODES:
        at, channels = 1, extents[0]
    else:
        raise refusal
    # A dimension that is meant to be resized takes the image's own, if it holds a placeholder.
    shape = list(spec.shape)
    for axis, own in enumerate(reversed(size), start=batch + at):
        shape[axis] = own if signature[axis] == -1 and shape[axis] <= 1 else shape[axis]
    height, width = shape[batch + at : batch + at + 2]
    if not height or not width:
        raise refusal
    return _Layout(width, height, channels, tuple(shape), channels_first=at == 1)


def _with_channels(image: "Image", channels: int, steps: list[str]) -> "Image":
    """The image with values from 0 to 255. Those of more than 8 bits keep their fractions."""
    from PIL import Image

    if image.mode == "F" or image.mode.startswith("I"):
        grey = np.asarray(image, np.float32)
        white = 65535 if image.mode != "F" else 1 if grey.max() <= 1 else _WHITE
        if not (grey.min() >= 0 and grey.max() <= white):
            raise InputError(f"its pixels are not all from 0 to {white}; save them as .npy")
        steps.append(f"{white} taken as white")
        return Image.fromarray(grey * _WHITE / white)
    if image.has_transparency_data and channels != 4:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
        steps.append("laid on white")
    if image.mode != _MODES[channels]:
        steps.append("made grey" if channels == 1 else f"made {_MODES[channels]}")
    return (image.convert("RGB") if image.mode == "LAB" else image).convert(_MODES[channels])


def _crop_box(image: "Image", layout: _Layout, crop: bool, steps: list[str]) -> Region:
    """The whole image, or the largest part around its centre that has the input's proportions."""
    width, height = image.size
    if crop:
        width = min(width, max(1, round(image.height * layout.width / layout.height)))
        height = min(height, max(1, round(image.width * layout.height / layout.width)))
    if (width, height) != image.size:
        steps.append(f"cropped to its middle {width}x{height}")
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return left, top, left + width, top + height


def _pixel_values(pixels: Array, binding: InputBinding) -> tuple[Array, str]:
    """The real values of an image whose channels are last, and a step that says how."""
    given, spec = binding.options.normalization, binding.spec
    normalization, reason = (given, "") if given else _stated_range(binding.original or binding)
    real, step = conversion.normalize(pixels, *normalization)
    is_integer = spec.dtype.kind in "biu" and not values.is_quantized(spec)
    return np.rint(real) if is_integer else real, f"{step} {reason}".rstrip()


def _stated_range(binding: InputBinding) -> tuple[Normalization, str]:
    """The range is stated, and never guessed."""
    spec, quantized = binding.spec, quantized_form(binding.spec)
    if quantized is None and spec.dtype.kind in "biu":
        return _SIGNED_BYTES if spec.dtype == np.int8 else PIXEL_RANGES["0..255"], "as integers"
    if stated := binding.stated_normalization:
        # Some metadata describes the float model. Google's Task library ignores it for uint8.
        if quantized and spec.dtype == np.uint8:
            (black, white), (low, high) = _extent(stated), values.real_limits(quantized)
            if max(low - black, white - high) > values.HEAVY_CLIPPING * (white - black):
                return _spanning(quantized), "to keep its bytes"
        return stated, "as its metadata says"
    usual = [each for each in PIXEL_RANGES.values() if quantized and _is_near(each, quantized)]
    if quantized and _is_near(_SIGNED_BYTES, quantized, _EXACT):  # Caffe's BGR range is near it.
        usual.append(_SIGNED_BYTES)
    if quantized is None or len(usual) != 1:
        holds = f", which holds {values.real_range(quantized)}" if quantized else ""
        raise InputError(
            f"{binding.network.entry.source} does not state the pixel range of input {spec}"
            f"{holds}; give the range that it was trained on: {PIXEL_FLAGS}"
        )
    # If the type spans just that range, firmware copies the pixels' bytes, and so do we.
    is_exact = usual[0][0].size == quantized.dtype.itemsize == 1
    if is_exact and _is_near(usual[0], quantized, _EXACT):
        return _spanning(quantized), "as its quantization says"
    return usual[0], "as its quantization says"


def _extent(normalization: Normalization) -> tuple[float, float]:
    ends = (np.array([[0], [_WHITE]]) - normalization[0]) / normalization[1]
    return ends.min(), ends.max()


def _is_near(usual: Normalization, quantized: TensorSpec, margin: float = _NEAR) -> bool:
    (black, white), (low, high) = _extent(usual), values.real_limits(quantized)
    if quantized.dtype.itemsize > 1:  # A 16-bit range is symmetric, so its lower end says nothing.
        return abs(high - white) <= margin * white
    return max(abs(low - black), abs(high - white)) <= margin * (white - black)


def _spanning(quantized: TensorSpec) -> Normalization:
    """Black becomes the tensor's lowest value, and white its highest."""
    low, high = values.real_limits(quantized)
    std = _WHITE / (high - low)
    return np.array([0 - low * std]), np.array([std])
