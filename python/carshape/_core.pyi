import enum
from collections.abc import Sequence
from typing import Any, TypeAlias

from carshape._arguments import Box, Flags, Floats, Image, Integers, Numbers

FitRow: TypeAlias = tuple[Floats, Floats, Flags, Floats, int, Box, float, int]

STANDARD_DIAGONAL: float
THRESHOLD: float
MIN_SIZE: float
PATIENCE: int
MAX_LANDMARKS: int
MAX_VIEWS: int
PANEL: int

class ModelError(Exception): ...

def cpu_level() -> str: ...
def check_image(image: Image, /) -> None: ...
def to_grey(image: Image, /) -> Image: ...
def standard_window(image: Image, box: Numbers, margin: float, /) -> tuple[Image, float, tuple[float, float]]: ...
def hog_blocks(image: Image, cell: int, block: int, bins: int, /) -> Floats: ...
def hog_descriptors(image: Image, centres: Floats, /) -> Image: ...

class Forest:
    def __init__(
        self,
        descriptors: Image,
        labels: Integers,
        classes: int,
        balanced: bool,
        trees: int,
        depth: int,
        samples: int,
        candidates: int,
        seed: int,
        threads: int,
    ) -> None: ...
    @property
    def features(self) -> int: ...
    def arrays(self) -> tuple[int, Integers, Image]: ...
    def posteriors(self, descriptors: Image, /) -> Floats: ...
    def posterior_map(self, image: Image, /) -> Floats: ...

class Regulariser(enum.Enum):
    ransac = 0
    gaussian = 1
    bpsi = 2
    em = 3
    btsm = 4
    asm = 5

class ShapeOptions:
    method: Regulariser
    subsets: int
    subset_size: int
    em_steps: int
    fixed_noise: bool
    keep_hypotheses: bool
    seed: int

class ShapeModel:
    def __init__(self, shapes: list[Floats], explained: float, /) -> None: ...
    def arrays(self) -> tuple[Floats, list[float], list[float], float]: ...
    def fit(
        self,
        candidates: Floats,
        confidences: Floats,
        batch_axes: int,
        noise: float,
        options: ShapeOptions,
        starts: Floats,
        threads: int,
        /,
    ) -> tuple[Floats, Floats, Floats, Flags, Floats, Flags, Floats]: ...

def subsets_needed(subset_size: int, outlier_share: float, certainty: float, /) -> int: ...

class Distance(enum.Enum):
    unsigned = 0
    signed = 1
    radial = 2

class Labels(enum.Enum):
    blurred = 0
    summed = 1
    discriminant = 2

class Choice(enum.Enum):
    nearest_edge = 0
    paper = 1
    robust = 2

class Binning:
    def __init__(
        self, radius: float, angle_bins: int, distance_bins: int, along_bins: int, distance: Distance, /
    ) -> None: ...

class Wire:
    def __init__(
        self,
        edges: Integers,
        scenes: list[Floats],
        shapes: list[Floats],
        binning: Binning,
        labels: Labels,
        tolerance: float,
        /,
    ) -> None: ...
    @property
    def edges(self) -> Integers: ...
    def label(self, segments: Floats, /) -> Floats: ...
    def search(
        self,
        model: ShapeModel,
        segments: Floats,
        start: Floats,
        choice: Choice,
        reaches: Sequence[float] | None,
        propose: bool,
        regulariser: ShapeOptions,
        /,
    ) -> tuple[Floats, Floats, float]: ...

def trace(edge_map: Image, tolerance: float, shortest: float, /) -> Floats: ...
def merge_collinear(segments: Floats, gap: float, tolerance: float, /) -> Floats: ...
def histograms(segments: Floats, binning: Binning, /) -> Floats: ...

class Method(enum.Enum):
    robust = 0
    fast = 1
    bpsi = 2
    btsm = 3
    asm = 4
    pgh = 5
    grey_profile = 6
    strongest_edge = 7
    nearest_edge = 8

class Observer(enum.Enum):
    network = 0
    votes = 1
    both = 2
    posterior = 3
    pgh = 4
    grey_profile = 5
    strongest_edge = 6
    nearest_edge = 7

class AlignOptions:
    def __init__(
        self,
        view: int,
        method: Method,
        observer: Observer | None,
        regulariser: Regulariser | None,
        segments: Numbers,
        /,
    ) -> None: ...

class Model:
    @staticmethod
    def load(path: str, /) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def names(self) -> list[str]: ...
    def views(self) -> list[str]: ...
    def skeleton(self) -> Integers: ...
    def mirror(self) -> list[int]: ...
    def landmarks(self, view: int, /) -> list[int]: ...
    def shape_model(self, view: int, /) -> ShapeModel: ...
    def box_around(self, start: Floats, view: int, /) -> Box: ...
    def search_order(self, view: int, /) -> list[int]: ...
    def is_mirrored(self, view: int, /) -> bool: ...
    def classifier(self, view: int, /) -> Forest: ...
    def align(self, image: Image, box: Numbers, options: AlignOptions, /) -> FitRow: ...
    def refine(self, image: Image, start: Floats, options: AlignOptions, /) -> FitRow: ...
    def align_many(
        self, images: list[Image], boxes: list[Numbers], options: list[AlignOptions], threads: int, /
    ) -> list[FitRow]: ...
    def detect(self, image: Image, threshold: float, min_size: float, /) -> list[FitRow]: ...

class Tracker:
    def __init__(self, model: Model, detect: bool, threshold: float, min_size: float, patience: int, /) -> None: ...
    def update(self, frame: Image, /) -> list[FitRow]: ...
    def add(self, frame: Image, box: Numbers, /) -> FitRow: ...

def alignment_clues(
    model: Model, image: Image, box: Box, options: AlignOptions, /
) -> tuple[Floats, Floats, list[list[float]], list[float]]: ...
def detection_clues(model: Model, image: Image, /) -> list[tuple[Box, list[float]]]: ...
def overlap(a: Box, b: Box, /) -> float: ...

class Role(enum.Enum):
    scout = 0
    judge = 1
    coarse = 2
    fine = 3
    close = 4

class Layer:
    def __init__(
        self,
        input: int,
        channels: int,
        kernel: int = 3,
        stride: int = 1,
        skip: int = -1,
        rectify: bool = True,
        own_weights: bool = False,
        placed_bias: bool = False,
    ) -> None: ...

class Learner:
    def inherit(self, parent: Learner, /) -> None: ...
    def advance(self, steps: int, threads: int, /) -> float: ...

class Workshop:
    def __init__(
        self,
        names: list[str],
        mirror: list[int],
        skeleton: Numbers,
        views: list[tuple[str, int, bool]],
        roll: float,
        seed: int,
        threads: int,
        /,
    ) -> None: ...
    def add_scene(self, image: Image, boxes: list[Box], weight: float, /) -> None: ...
    def add_example(
        self,
        image: Image,
        boxes: list[Box],
        pattern: int,
        view: int,
        mirrored_view: int,
        points: Numbers,
        labels: list[Any],
        weight: float,
        held_out: bool,
        /,
    ) -> None: ...
    def add_pattern(self, landmarks: list[int], middles: list[tuple[int, int]], window: tuple[int, int], /) -> None: ...
    def learner(
        self, role: Role, layers: list[Layer], window: tuple[int, int], steps: int, batch: int, /
    ) -> Learner: ...
    def borrow_examples(self) -> None: ...
    def install(self, role: Role, learner: Learner, /) -> None: ...
    def mine_decoys(self, first: int, end: int, /) -> None: ...
    def grow_voter(self, pattern: int, landmark: int, panels: int, /) -> None: ...
    def learn_profiles(self, pattern: int, examples: list[int], /) -> None: ...
    def standard_view(self, example: int, /) -> tuple[Image, Floats]: ...
    def example(self, index: int, /) -> tuple[Image, Box, Floats]: ...
    def labels(self, index: int, /) -> list[int]: ...
    def trial(self, example: int, copy: int, hard: bool, /) -> tuple[Image, Box, Box, Floats, list[int], int]: ...
    def set_classifier(self, pattern: int, forest: Forest, /) -> None: ...
    def set_wire(self, pattern: int, wire: Wire, /) -> None: ...
    def set_sharp_variance(self, variance: float, /) -> None: ...
    def calibrate(self, method: Method, point: list[float], whole: list[float], covariance: float, /) -> None: ...
    def calibrate_detection(self, weights: list[float], /) -> None: ...
    def model(self) -> Model: ...
