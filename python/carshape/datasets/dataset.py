"""Labelled objects, whatever format they came in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import overload

import numpy as np

from carshape import _core
from carshape._arguments import Box, Flags, Floats, Image, Numbers, PathLike, as_boxes, bounds, floats
from carshape.errors import DatasetError, ImageError, listing
from carshape.images import image_size, read_image

_FARTHEST = 1e7
UNNAMED = "object"
"""The kind of the objects in labels that name none."""


@dataclass(frozen=True)
class Outline:
    """An object that has a box and no landmarks."""

    box: Box
    kind: str = UNNAMED
    view: str | None = None


@dataclass(frozen=True)
class Cuboid:
    """An object's box in 3D, as KITTI labels it: in metres, in the frame of the photo's camera."""

    position: tuple[float, ...]
    """The middle of its footprint."""
    size: tuple[float, ...]
    """Length, width and height."""
    rotation_y: float


@dataclass(eq=False)
class Photo:
    """An image on disk or in memory. It may hold no object at all."""

    path: Path | None
    stated_size: tuple[int, int] | None = None
    id: int | str | None = None
    pixels: Image | None = field(default=None, repr=False)
    other_boxes: list[Outline] = field(default_factory=list)
    ignored: list[Box] = field(default_factory=list)
    """Regions, such as crowds, that are neither objects nor background."""
    intrinsics: tuple[float, ...] | None = None
    """fx, fy, cx and cy."""

    def read(self, *, grey: bool = False) -> Image:
        if self.pixels is not None:
            return _core.to_grey(self.pixels) if grey else self.pixels
        return read_image(str(self.path), grey=grey)

    def size(self) -> tuple[int, int]:
        return image_size(str(self.path)) if self.pixels is None else (self.pixels.shape[1], self.pixels.shape[0])


@dataclass(eq=False)
class Item:
    """One labelled object."""

    photo: Photo
    points: Floats
    """(K, 2), NaN where unlabelled."""
    hidden: Flags
    """(K,): labelled, but not visible."""
    box: Box
    view: str | None = None
    start_box: Box | None = None
    id: int | str | None = None
    kind: str = UNNAMED
    azimuth: float | None = None
    cuboid: Cuboid | None = None

    @property
    def outline(self) -> Outline:
        return Outline(self.box, self.kind, self.view)

    @property
    def image_path(self) -> Path | None:
        return self.photo.path

    @property
    def labelled(self) -> Flags:
        labelled: Flags = ~np.isnan(self.points[:, 0])
        return labelled


def checked_box(box: Numbers | None) -> Box | None:
    """None for a box that tools write when they have none: absent, empty or of no area."""
    if box is None or not len(box):
        return None
    x, y, width, height = floats("a box", box, 4).tolist()
    if not abs(x) + abs(y) + abs(width) + abs(height) < _FARTHEST or min(width, height) < 0:
        raise ValueError(f"the box {x, y, width, height} is not x, y, width and height in px")
    return (x, y, width, height) if min(width, height) >= 1 else None


def _box_from(points: Floats) -> Box:
    """The points' own bounds, widened where they are so thin that they would show nothing."""
    x, y, width, height = bounds(points)
    least = max(0.15 * max(width, height), 1)
    return x - max(0, least - width) / 2, y - max(0, least - height) / 2, max(width, least), max(height, least)


@dataclass(eq=False, repr=False)
class Dataset(Sequence[Item]):
    """One item for each object that has landmarks. `photos` also holds the images that have none."""

    names: list[str]
    items: list[Item] = field(default_factory=list)
    photos: list[Photo] = field(default_factory=list)
    skeleton: list[tuple[int, int]] = field(default_factory=list)
    mirror: list[int] | None = None
    """Each landmark's opposite, if the labels state it."""
    category_ids: dict[str, int | str] = field(default_factory=dict)
    """The labels' own id of each kind."""
    notes: list[str] = field(default_factory=list)
    """The flaws that reading passed over, and what it took the labels to mean."""
    files: list[Path] = field(default_factory=list)
    """The label files that it was read from."""

    def __post_init__(self) -> None:
        count = len(self.names)
        if count > _core.MAX_LANDMARKS:
            raise ValueError(f"{count} landmarks are more than the limit of {_core.MAX_LANDMARKS}")
        if repeated := [name for name, times in Counter(self.names).items() if times > 1]:
            raise ValueError(f"two landmarks are both called {repeated[0]!r}")
        if any(not 0 <= end < count for edge in self.skeleton for end in edge):
            raise ValueError("the skeleton joins a landmark that does not exist")
        if self.mirror is not None and (
            sorted(self.mirror) != list(range(count)) or any(self.mirror[m] != k for k, m in enumerate(self.mirror))
        ):
            raise ValueError("the mirror pairs (flip_idx) must give each landmark's opposite, counted from 0")

    @property
    def kinds(self) -> list[str]:
        """Those with landmarks first."""
        boxed = {outline.kind for photo in self.photos for outline in photo.other_boxes}
        listed = [kind for kind in self.category_ids if kind in boxed]
        return list(dict.fromkeys([*(item.kind for item in self.items), *listed, *sorted(boxed)]))

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Dataset: ...
    def __getitem__(self, index: int | slice) -> Item | Dataset:
        return self.subset(self.items[index]) if isinstance(index, slice) else self.items[index]

    def __repr__(self) -> str:
        return f"<carshape.Dataset: {len(self)} objects, {len(self.names)} landmarks, {len(self.photos)} photos>"

    def add(
        self,
        photo: Photo,
        points: Numbers,
        *,
        box: Numbers | None = None,
        hidden: Numbers | None = None,
        view: str | None = None,
        start_box: Numbers | None = None,
        id: int | str | None = None,
        kind: str = UNNAMED,
        azimuth: float | None = None,
        cuboid: Cuboid | None = None,
    ) -> None:
        """Adds an object. One without any landmark joins its photo's `other_boxes`."""
        own = floats("points", points, len(self.names), 2).copy()
        missing = np.isnan(own).any(axis=1)
        own[missing] = np.nan
        if (np.abs(own) > _FARTHEST).any():
            raise ValueError("a point is infinite or impossibly far off")
        outline, name = checked_box(box), None if view in (None, "") else str(view)
        if not missing.all():
            flags = np.zeros(len(own), bool) if hidden is None else floats("hidden", hidden, len(own)).astype(bool)
            outline, rough = outline or _box_from(own), checked_box(start_box)
            self.items.append(Item(photo, own, flags & ~missing, outline, name, rough, id, kind, azimuth, cuboid))
        elif outline:
            photo.other_boxes.append(Outline(outline, kind, name))

    def subset(self, items: Iterable[Item]) -> Dataset:
        """These items, with their photos and those that never had any. Items left out still count as objects."""
        kept = list(items)
        chosen, groups = set(kept), self.by_photo()
        photos = {
            photo: replace(
                photo, other_boxes=photo.other_boxes + [item.outline for item in group if item not in chosen]
            )
            for photo, group in groups.items()
            if not group or chosen.intersection(group)
        }
        return replace(
            self, items=[replace(item, photo=photos[item.photo]) for item in kept], photos=list(photos.values())
        )

    def by_photo(self) -> dict[Photo, list[Item]]:
        groups = defaultdict[Photo, list[Item]](list, {photo: [] for photo in self.photos})
        for item in self.items:
            groups[item.photo].append(item)
        return dict(groups)

    def outlines(self) -> dict[Photo, list[Outline]]:
        """Every object of each photo, with landmarks or not."""
        return {photo: [item.outline for item in own] + photo.other_boxes for photo, own in self.by_photo().items()}

    def without_absent_backgrounds(self) -> Dataset:
        """Leaves out, with a note, the photos that have no landmarks and are not on disk."""
        absent = dict.fromkeys(
            p for p, items in self.by_photo().items() if not items and p.path and not p.path.is_file()
        )
        if not absent or len(absent) == len(self.photos):
            return self
        note = listing(
            f"{len(absent)} photos without landmarks are missing, and are left out:", [p.path for p in absent]
        )
        return replace(self, photos=[photo for photo in self.photos if photo not in absent], notes=[*self.notes, note])

    def check_images(self, photos: Iterable[Photo] | None = None) -> None:
        """Raises DatasetError, naming each image that is missing, unreadable or not of its stated size."""
        problems = []
        for photo in self.photos if photos is None else photos:
            if photo.path is not None and not photo.path.is_file():
                problems.append(f"{photo.path} is missing")
                continue
            try:
                size = photo.size()
            except ImageError as error:
                problems.append(str(error))
                continue
            if photo.stated_size not in (None, size):
                turned = " (were the labels made without its EXIF rotation?)" if photo.stated_size == size[::-1] else ""
                problems.append(
                    "{} is {} x {}, but its labels say {} x {}{}".format(
                        photo.path, *size, *photo.stated_size or (), turned
                    )
                )
        if problems:
            raise DatasetError(listing(f"{len(problems)} of the images cannot be used:", problems))

    @classmethod
    def from_arrays(
        cls,
        images: Sequence[Image | PathLike],
        points: Numbers,
        *,
        boxes: Numbers | None = None,
        names: Sequence[str] | None = None,
        views: Sequence[str | None] | None = None,
        hidden: Numbers | None = None,
        skeleton: Iterable[Sequence[int]] = (),
        mirror: Sequence[int] | None = None,
        kinds: Sequence[str] | None = None,
        box_format: str = "xywh",
    ) -> Dataset:
        """One image or path and one (K, 2) shape for each object. Give the same image again for a second object."""
        shapes = floats("points", points, len(images), None if names is None else len(names), 2)
        for name, values in ("boxes", boxes), ("views", views), ("hidden", hidden), ("kinds", kinds):
            if values is not None and len(values) != len(shapes):
                raise ValueError(f"{name} must have one entry for each of the {len(shapes)} images")
        data = cls(
            [str(name) for name in (range(shapes.shape[1]) if names is None else names)],
            skeleton=[(int(a), int(b)) for a, b in skeleton],
            mirror=None if mirror is None else [int(k) for k in mirror],
        )
        photos: dict[object, Photo] = {}
        for n, image in enumerate(images):
            if isinstance(image, np.ndarray):
                _core.check_image(image)
                photo = photos.setdefault(id(image), Photo(None, pixels=image))
            else:
                photo = photos.setdefault(Path(image), Photo(Path(image)))
            box, flags, view = (None if values is None else values[n] for values in (boxes, hidden, views))
            box = box if box is None or not len(box) else as_boxes([box], box_format)[0]
            data.add(photo, shapes[n], box=box, hidden=flags, view=view, kind=UNNAMED if kinds is None else kinds[n])
        data.photos = list(photos.values())
        return data

    def renamed_to(self, names: Sequence[str]) -> Dataset:
        """The same objects over another list of landmarks, matched by name."""
        if list(names) == self.names:
            return self
        order = np.array([self.names.index(name) if name in self.names else -1 for name in names], int)
        place = {old: new for new, old in enumerate(order.tolist())}
        items = [
            replace(
                item,
                points=np.where(order[:, None] < 0, np.nan, item.points[order]),
                hidden=(order >= 0) & item.hidden[order],
            )
            for item in self.items
        ]
        skeleton = [(place[a], place[b]) for a, b in self.skeleton if a in place and b in place]
        mirror = self.mirror and [new if old < 0 else place.get(self.mirror[old], new) for new, old in enumerate(order)]
        return replace(self, names=list(names), items=items, skeleton=skeleton, mirror=mirror)
