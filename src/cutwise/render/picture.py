"""What was asked of an image."""

import re
from dataclasses import dataclass

from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option

INCHES = {"in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4}
USUAL_SIZE = 4.4, 4.6
SMALLEST_INCHES, MOST_PIXELS = 2.0, 150e6


@dataclass(frozen=True)
class Picture:
    """One `figure` in place of the sheet, its `size` such as "85x90mm", and the dots to an inch."""

    figure: str | None = None
    size: str | None = None
    dpi: int | None = None

    def __post_init__(self) -> None:
        if self.size and not self.figure:
            raise CutwiseError(f"A size is for one figure, so name it, as in {option('figure', 'roc')}.")
        width, height = self.inches if self.figure else (16, 16)
        if self.dpi is not None and not (self.dpi >= 50 and width * height * self.dpi**2 <= MOST_PIXELS):
            raise CutwiseError(
                f"{option('dpi')} must be 50 or more, and make at most {MOST_PIXELS / 1e6:g} million pixels."
            )

    @property
    def inches(self) -> tuple[float, float]:
        if self.size is None:
            return USUAL_SIZE
        found = re.fullmatch(r"(\d+\.?\d*) ?(?:x ?(\d+\.?\d*))? ?(in|cm|mm)", str(self.size).strip().casefold())
        width, height = (
            (float(each) * INCHES[found[3]] for each in (found[1], found[2] or found[1])) if found else (0, 0)
        )
        if not SMALLEST_INCHES <= min(width, height) <= max(width, height) <= 40:
            raise CutwiseError(
                f"{option('size')} takes a width and a height from 2 to 40 inches, as in 85x90mm, 9x9cm or 4x4in."
            )
        return width, height
