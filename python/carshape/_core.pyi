import enum
from collections.abc import Sequence
from pathlib import Path
from typing import Any, overload

from carshape._arguments import Box, Flags, Floats, Image, Integers, Numbers

type Size = tuple[int, int]
type Edges = Numbers | Sequence[tuple[int, int]]
type FitRow = tuple[Floats, Floats, Flags, Floats, int, Box, float, int, int, tuple[Any, ...] | None]

STANDARD_DIAGONAL: float
SMALL_DIAGONAL: float
THRESHOLD: float
FAILURE: float
PATIENCE: int
MAX_LANDMARKS: int
MAX_VIEWS: int
MAX_KINDS: int
PANEL: int
SEGMENT_READERS: set[str]

class CalibrationError(Exception): ...
class ModelError(Exception): ...

def cpu_level() -> str: ...
def check_image(image: Image, /) -> None: ...
def to_grey(image: Image, /) -> Image: ...
def standard_window(image: Image, box: Numbers, margin: float, /) -> tuple[Image, float, tuple[float, float]]: ...
def hog_blocks(image: Image, cell: int, block: int, bins: int, /) -> Floats: ...
def hog_descriptors(image: Image, centres: Floats, /) -> Image: ...

class ForestOptions:
    trees: int
    depth: int
    samples: int
    candidates: int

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

class Camera:
    def __init__(
        self,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        distortion: Sequence[float],
        height: float | None,
        pitch: float,
        roll: float,
        image_width: int,
        image_height: int,
        object_scale: float,
        /,
    ) -> None: ...
    def fields(self) -> tuple[float, float, float, float, list[float], float | None, float, float, int, int, float]: ...
    def check(self) -> None: ...
    def for_image(self, width: int, height: int, /) -> Camera: ...
    def road_axes(self) -> list[float]: ...
    def project(self, points: Floats, /) -> Floats: ...
    def to_road(self, pixels: Floats, /) -> Floats: ...
    def road_to_image(self, places: Floats, /) -> Floats: ...

class AlignOptions:
    def __init__(
        self,
        view: int,
        method: Method,
        observer: Observer | None,
        regulariser: Regulariser | None,
        segments: Numbers,
        camera: Camera | None,
        /,
    ) -> None: ...

class DetectOptions:
    def __init__(self, threshold: float, min_size: float, kinds: list[int], camera: Camera | None, /) -> None: ...

class Model:
    @staticmethod
    def load(path: str, /) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def kinds(self) -> list[str]: ...
    def names(self) -> list[str]: ...
    def views(self) -> list[str]: ...
    def skeleton(self) -> Integers: ...
    def mirror(self) -> list[int]: ...
    def view_kinds(self) -> list[int]: ...
    def solid_points(self, kind: int, /) -> Floats | None: ...
    def landmarks(self, view: int, /) -> list[int]: ...
    def shape_model(self, view: int, /) -> ShapeModel: ...
    def box_around(self, start: Floats, view: int, /) -> Box: ...
    def mean_in_box(self, view: int, box: Box, /) -> Floats: ...
    def default_min_size(self, image: Size, /) -> float: ...
    def search_order(self, view: int, /) -> list[int]: ...
    def is_mirrored(self, view: int, /) -> bool: ...
    def classifier(self, view: int, /) -> Forest: ...
    def align(self, image: Image, box: Numbers, options: AlignOptions, /) -> FitRow: ...
    def refine(self, image: Image, start: Floats, options: AlignOptions, /) -> FitRow: ...
    def align_many(
        self, images: list[Image], boxes: list[Numbers], options: list[AlignOptions], threads: int, /
    ) -> list[FitRow]: ...
    def detect(self, image: Image, options: DetectOptions, /) -> list[FitRow]: ...

class CameraCalibrator:
    def __init__(
        self,
        model: Model,
        intrinsics: Camera | None,
        focal: float | None,
        height: float | None,
        pitch: float | None,
        roll: float | None,
        distance: list[float] | None,
        /,
    ) -> None: ...
    def add(self, frame: Image, /) -> None: ...
    def is_full(self) -> bool: ...
    def solve(self) -> tuple[Camera, float, float, float, float, int]: ...

class Tracker:
    def __init__(self, model: Model, detect: bool, detection: DetectOptions, patience: int, /) -> None: ...
    def update(self, frame: Image, boxes: list[Box] | None, ids: list[int], time: float | None, /) -> list[FitRow]: ...
    def add(self, frame: Image, box: Numbers, /) -> FitRow: ...

def overlap(a: Numbers, b: Numbers, /) -> float: ...
def cluster_shapes(shapes: list[Floats], mirror: list[int], seed: int, /) -> list[tuple[int, bool]]: ...
def match_views(shapes: list[Floats], views: list[int], mirror: list[int], /) -> tuple[list[int], list[int]]: ...
def roll_spread(shapes: list[Floats], /) -> float: ...

class View:
    name: str
    view_model: int
    mirrored: bool
    kind: int
    def __init__(self, name: str, view_model: int, mirrored: bool, kind: int, /) -> None: ...

class LabelledBox:
    def __init__(self, box: Box, kind: int, view: int, mirrored_view: int, /) -> None: ...

class Scheme:
    kinds: list[str]
    names: list[str]
    mirror: list[int]
    skeleton: Edges
    views: list[View]
    landmarks: list[list[int]]
    @overload
    def __init__(self, model: Model, /) -> None: ...
    @overload
    def __init__(
        self,
        kinds: list[str],
        names: list[str],
        mirror: list[int],
        skeleton: Edges,
        views: list[View],
        landmarks: list[list[int]],
        midpoints: Sequence[Edges],
        roll: float,
        fine_window: Size,
        /,
    ) -> None: ...

class Example:
    image: Image
    box: Box
    points: Floats
    labels: list[int]
    sharpness: float

class Trial:
    image: Image
    box: Box
    rough_box: Box
    points: Floats
    labels: list[int]
    view: int

class Role(enum.Enum):
    proposer = 0
    verifier = 1
    coarse = 2
    small = 3
    fine = 4
    close = 5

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

def design_of(model: Model, role: Role, /) -> tuple[Size, list[Layer]]: ...

class Course:
    def __init__(self, steps: int, batch: int, rate: float, shards: int, head_rate: float, /) -> None: ...

class Learner:
    def advance(self, steps: int, threads: int, /) -> float: ...
    def steps_left(self) -> int: ...
    def checkpoint(self) -> bytes: ...
    def restore(self, checkpoint: bytes, /) -> None: ...

class Alignment:
    points: Floats
    calibration_name: str
    def __init__(self, model: Model, image: Image, box: Box, options: AlignOptions, /) -> None: ...

class Calibration: ...

class Calibrator:
    def add_object(self, found: Alignment, box: Box, truth: Floats, labels: list[int], /) -> None: ...
    def add_background(self, found: Alignment, /) -> None: ...
    def result(self, repeats: float, /) -> Calibration: ...

def detection_features(model: Model, image: Image, /) -> list[tuple[Box, list[float]]]: ...
def calibrate_detection(features: list[list[float]], right: list[float], /) -> list[float]: ...

class Cuboid:
    def __init__(self, position: Sequence[float], size: Sequence[float], rotation_y: float, /) -> None: ...

class SolidLabel:
    def __init__(
        self,
        view: int,
        points: Floats,
        hidden: list[bool],
        box: Box,
        frame: Numbers,
        azimuth: float | None,
        camera: Camera | None,
        cuboid: Cuboid | None,
        /,
    ) -> None: ...

class SolidScheme:
    def __init__(
        self, kind: int, views: int, mirror: list[int], left: list[int], size: Sequence[float] | None, /
    ) -> None: ...

class Solid:
    confidence: list[float]
    def is_metric(self) -> bool: ...

def learn_solid(scheme: SolidScheme, labels: list[SolidLabel], threads: int, /) -> Solid | str: ...
def calibrate_pose(
    model: Model, solid: Solid, trainer: Trainer, held_out: list[int], trials: int, /
) -> list[float]: ...

class Trainer:
    def __init__(self, scheme: Scheme, pixels: Path, seed: int, threads: int, /) -> None: ...
    def start_from(self, model: Model, continued: bool, /) -> None: ...
    def add_scene(self, image: Image, objects: list[LabelledBox], ignored: list[Box], weight: float, /) -> None: ...
    def add_example(
        self, crop: Image, object: LabelledBox, points: Floats, labels: list[int], held_out: bool, /
    ) -> None: ...
    def learn_shapes(self) -> None: ...
    def learner(
        self, role: Role, trunk: list[Layer], window: Size, course: Course, parent: Role | None, /
    ) -> Learner: ...
    def install(self, role: Role, learner: Learner, /) -> None: ...
    def favour_sharpest(self) -> None: ...
    def mine_hard_negatives(self, first: int, end: int, /) -> None: ...
    def add_voter(self, view_model: int, panels: int, /) -> None: ...
    def add_classifier(self, classifier: Forest, /) -> None: ...
    def add_edges(self, wire: Wire, examples: list[int], /) -> None: ...
    def example(self, index: int, /) -> Example: ...
    def held_out(self, index: int, /) -> Example: ...
    def standard_view(self, example: int, /) -> tuple[Image, Floats]: ...
    def trial(self, example: int, copy: int, hard: bool, /) -> Trial: ...
    def set_sharp_variance(self, variance: float, /) -> None: ...
    def set_calibration(self, name: str, calibration: Calibration, /) -> None: ...
    def set_solid(self, solid: Solid, /) -> None: ...
    def set_detection_weights(self, weights: list[float], /) -> None: ...
    def model(self) -> Model: ...
