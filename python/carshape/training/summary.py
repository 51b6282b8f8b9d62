"""What training found out."""

from dataclasses import dataclass, field

from carshape.datasets import Item


@dataclass(frozen=True)
class Suspect:
    """An object whose labels look wrong."""

    item: Item
    reason: str

    def __str__(self) -> str:
        where = self.item.image_path or "an image in memory"
        return f"{where}, object at ({self.item.box[0]:.0f}, {self.item.box[1]:.0f}): {self.reason}"


@dataclass(frozen=True)
class Summary:
    trained_on: int
    held_out: int
    error: float
    """The mean error on the held-out objects from rough boxes, in px at a box diagonal of 282."""
    suspects: list[Suspect]
    before: dict[str, float] = field(default_factory=dict)
    """After adapting, the starting model's held-out `error` and `ap`, where the labels allow them."""
    after: dict[str, float] = field(default_factory=dict)
