"""Training a model from labelled photos."""

from carshape.training.pipeline import train
from carshape.training.summary import Summary, Suspect

__all__ = ["Summary", "Suspect", "train"]
