"""What each pattern learns for itself: voting forests, and the papers' forest, edge labels and profiles."""

import numpy as np

from carshape import _core, forest, pgh
from carshape._arguments import Floats, standard_scale
from carshape.training.plan import Plan

_PAPER_OBJECTS, _MOST_PATCHES, _EDGE_OBJECTS = 400, 220_000, 300


def grow_voters(shop: _core.Workshop, pattern: int, landmarks: int, length: float) -> None:
    for landmark in range(landmarks):
        shop.grow_voter(pattern, landmark, 200 + round(6000 * min(1, length) ** 0.5))


def grow_classifier(
    shop: _core.Workshop, pattern: int, examples: list[int], landmarks: int, seed: int, threads: int
) -> None:
    images, shapes = [], []
    for example in examples[: min(_PAPER_OBJECTS, _MOST_PATCHES // (37 * landmarks))]:
        image, points = shop.standard_view(example)
        images.append(image)
        shapes.append(np.where(np.array(shop.labels(example))[:, None] == 2, points, np.nan))
    descriptors, labels = forest.landmark_samples(images, shapes)
    if not len(labels):  # every point is marked hidden, so there is only the negative class to learn
        descriptors, labels = np.zeros((1, 576), np.uint8), np.zeros(1, int)
    # With many classes the leaves are large, so the trees are shallower.
    depth = 10 if landmarks < 32 else 9
    shop.set_classifier(
        pattern, _core.Forest(descriptors, labels, landmarks + 1, True, 24, depth, 5000, 6, seed, threads)
    )


def learn_edges(shop: _core.Workshop, plan: Plan, pattern: int, examples: list[int]) -> None:
    place = {landmark: k for k, landmark in enumerate(plan.landmarks[pattern].tolist())}
    edges = np.array([(place[a], place[b]) for a, b in plan.skeleton if a in place and b in place], np.int32)
    scenes: list[Floats] = []
    shapes: list[Floats] = []
    for example in examples[:_EDGE_OBJECTS]:
        image, box, points = shop.example(example)
        scale = standard_scale(box)
        scenes.append(scale * pgh.find_segments(image, box))
        shapes.append(scale * points)
    shop.set_wire(pattern, _core.Wire(edges, scenes, shapes, pgh.PHOTOS._core(), _core.Labels.discriminant, 4))
    shop.learn_profiles(pattern, examples[:_EDGE_OBJECTS])
