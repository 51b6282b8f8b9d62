"""One object's landmarks."""

from dataclasses import dataclass, field

from carshape._arguments import Box, Flags, Floats


@dataclass(slots=True, eq=False)
class Fit:
    """Arrays are in the order of `names`, with NaN points for the landmarks that this view lacks."""

    points: Floats = field(repr=False)
    """(K, 2): x and y in px."""
    confidence: Floats = field(repr=False)
    """(K,): the chance that the point was seen and is right; 0 where it is NaN."""
    inliers: Flags = field(repr=False)
    """(K,): false where the point was hidden or overruled, and so filled in."""
    covariance: Floats = field(repr=False)
    """(K, 2, 2) in px squared."""
    view: str
    box: Box
    """The whole object's x, y, width and height."""
    score: float
    """The chance that this is such an object at all."""
    track_id: int | None
    names: tuple[str, ...] = field(repr=False)
    skeleton: tuple[tuple[int, int], ...] = field(repr=False)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.names:
            raise KeyError(f"no landmark is called {name!r}; the names are {', '.join(self.names)}")
        point: Floats = self.points[self.names.index(name)]
        return point
