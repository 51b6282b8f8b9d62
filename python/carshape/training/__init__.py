"""Training a model from labelled photos."""

from carshape.training.summary import Summary, Suspect
from carshape.training.pipeline import train

__all__ = ["Summary", "Suspect", "train"]
