"""What a keypoint's third value means. Tools disagree, so the whole file decides."""

from collections.abc import Sequence

import numpy as np

from carshape._arguments import Flags, Floats


class FlagReading:
    def __init__(self, thirds: Sequence[Floats]) -> None:
        values = np.concatenate([np.ravel(own) for own in thirds] or [np.empty(0)])
        values = values[values > 0]
        # A few odd values are slips, and are rounded.
        self._chances = values.size > 0 and values.max() <= 1.5 and np.mean(values != values.round()) > 0.05
        self._one_is_visible = values.size > 0 and not (values > 1.5).any()
        self.notes: list[str] = []
        if self._chances:
            self.notes = [
                "The points' third values are confidences, not flags of 0, 1 or 2. Those under 0.5 are unlabelled."
            ]
        elif self._one_is_visible:
            self.notes = ["Every labelled point has the flag 1 and none has 2, so 1 is taken as visible."]

    def __call__(self, points: Floats, thirds: Floats) -> tuple[Floats, Flags]:
        """The points, with NaN for those that are unlabelled, and which are hidden."""
        return np.where(thirds[:, None] >= 0.5, points, np.nan), (thirds < 1.5) & (not self._one_is_visible)
