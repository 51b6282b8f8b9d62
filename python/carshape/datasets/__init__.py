"""Labels, as annotation tools write them."""

from carshape.datasets.dataset import Dataset, Item, Outline, Photo
from carshape.datasets.read import read_dataset

__all__ = ["Dataset", "Item", "Outline", "Photo", "read_dataset"]
