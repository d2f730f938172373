"""Images, fitted to an input's size, channels and layout."""

import math
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.binding import Input, InputBinding, Region, SourceImage
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.pixels import WHITE, pixel_values
from motelite.schema.errors import InputError, LimitError, MissingExtraError, MoteliteError
from motelite.schema.tensor import Array, Shape, TensorSpec

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # Pillow has a mode for each number of channels.
_MAX_TRANSPARENT = 0.01  # This fraction allows for rounded corners, which hardly matter.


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
        pixels = np.dstack([pixels] * 3 + [np.full_like(pixels, WHITE)] * (layout.channels - 3))
    if binding.options.raw:
        pixels, convert = np.rint(pixels).astype(np.uint8), conversion.from_stored
    else:
        (pixels, step), convert = pixel_values(pixels, binding), conversion.from_real
        steps.append(step)
    if layout.channels_first and layout.channels > 1:
        pixels = pixels.transpose(2, 0, 1)
        steps.append("channels first")
    result = convert(binding.spec, pixels.reshape(1, *layout.shape))
    return replace(conversion.after(steps, result), image=source, kind="images")


def _require_opaque(image: "Image") -> None:
    transparent = np.mean(np.asarray(image.convert("RGBA"))[..., 3] < 0.95 * WHITE)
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
    signature = spec.shape_signature or spec.shape
    batch = 1 if spec.shape[:1] == (1,) else 0
    while spec.rank - batch > 3 and spec.shape[batch] == 1:
        batch += 1
    extents = list(signature[batch:])
    if sum(extent != 1 for extent in extents) <= 1:
        return _flat_layout(spec, size)
    if len(extents) == 2:
        at, channels = 0, 1
    elif len(extents) == 3 and extents[2] in _MODES:
        at, channels = 0, extents[2]
    elif len(extents) == 3 and extents[0] in _MODES:
        at, channels = 1, extents[0]
    else:
        raise _not_an_image(spec)
    # A dimension that is meant to be resized takes the image's own, if it holds a placeholder.
    shape = list(spec.shape)
    for axis, own in enumerate(reversed(size), start=batch + at):
        shape[axis] = own if signature[axis] == -1 and shape[axis] <= 1 else shape[axis]
    height, width = shape[batch + at : batch + at + 2]
    if not height or not width:
        raise _not_an_image(spec)
    return _Layout(width, height, channels, tuple(shape), channels_first=at == 1)


def _flat_layout(spec: TensorSpec, own: tuple[int, int]) -> _Layout:
    """A flat input is a square, grey or RGB, unless the image has just its number of values."""
    sizes = [(*own, channels) for channels in (1, 3)]
    sizes += [(side := math.isqrt(spec.size // channels), side, channels) for channels in (1, 3)]
    for size in sizes:
        if math.prod(size) == spec.size > 0:
            return _Layout(*size, spec.shape)
    raise _not_an_image(spec)


def _not_an_image(spec: TensorSpec) -> InputError:
    return InputError(f"input {spec} is not the shape of one image with 1, 3 or 4 channels")


def _with_channels(image: "Image", channels: int, steps: list[str]) -> "Image":
    """The image with values from 0 to 255. Those of more than 8 bits keep their fractions."""
    from PIL import Image

    if image.mode == "F" or image.mode.startswith("I"):
        grey = np.asarray(image, np.float32)
        white = 65535 if image.mode != "F" else 1 if grey.max() <= 1 else WHITE
        if not (grey.min() >= 0 and grey.max() <= white):
            raise InputError(f"its pixels are not all from 0 to {white}; save them as .npy")
        steps.append(f"{white} taken as white")
        return Image.fromarray(grey * WHITE / white)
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
