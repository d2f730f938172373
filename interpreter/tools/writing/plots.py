"""What the plots share. matplotlib is optional, and is imported only to draw."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from motelite.schema.errors import MissingExtraError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_ENDINGS = (".png", ".svg", ".pdf")
DOTS_PER_INCH = 130


def new_figure(width: float, height: float) -> "Figure":
    """Sizes are in inches."""
    try:
        import matplotlib.figure
    except ImportError:
        raise MissingExtraError.of("plots", "a plot needs matplotlib") from None
    return matplotlib.figure.Figure((width, height), DOTS_PER_INCH, layout="constrained")


def rendered(figure: "Figure", path: Path) -> bytes:
    """The contents for a file of this name."""
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower())
    return content.getvalue()


def drawable(text: str) -> str:
    """Escape control characters, which break an SVG, and characters that the font lacks."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    font = get_font(findfont(FontProperties()))
    return "".join(
        each if each.isprintable() and font.get_char_index(ord(each)) else ascii(each)[1:-1]
        for each in text
    )
