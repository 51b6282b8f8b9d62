"""An object's labels, as training sees them."""

from dataclasses import dataclass

import numpy as np

from carshape._arguments import Floats, Integers
from carshape.datasets import Item


@dataclass
class Instance:
    """An object as its view model sees it. One of a symmetric view gives two."""

    item: Item
    view: int
    """The view that it shows once mirrored, if it is."""
    mirrored: bool
    points: Floats
    """All the landmarks, in the photo's px, with their names swapped if it is mirrored."""
    hidden: Integers

    def standard(self) -> Floats:
        """Centred in its box, of unit diagonal, and mirrored."""
        return np.asarray(in_box(self.points, self.item) * (-1 if self.mirrored else 1, 1))


def in_box(points: Floats, item: Item) -> Floats:
    x, y, width, height = item.box
    return np.asarray((points - (x + width / 2, y + height / 2)) / np.hypot(width, height))
