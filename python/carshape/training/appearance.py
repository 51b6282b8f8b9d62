"""The parts of the papers' methods: voting forests, the joint forest, edge labels and grey-level profiles."""

import numpy as np

from carshape import _core, forest, pgh
from carshape._arguments import Floats, standard_scale
from carshape.training.corpus import Corpus
from carshape.training.plan import Plan
from carshape.training.progress import Progress

_PAPER_OBJECTS, _MOST_PATCHES, _EDGE_OBJECTS = 400, 220_000, 300


def _grow_classifier(trainer: _core.Trainer, examples: list[int], landmarks: int, seed: int, threads: int) -> None:
    images, shapes = [], []
    for example in examples[: min(_PAPER_OBJECTS, _MOST_PATCHES // (37 * landmarks))]:
        image, points = trainer.standard_view(example)
        images.append(image)
        shapes.append(np.where(np.array(trainer.example(example).labels)[:, None] == 2, points, np.nan))
    descriptors, labels = forest.landmark_samples(images, shapes)
    if not len(labels):  # every point is marked hidden, so there is only the negative class to learn
        descriptors, labels = np.zeros((1, 576), np.uint8), np.zeros(1, int)
    trainer.add_classifier(
        _core.Forest(
            descriptors,
            labels,
            classes=landmarks + 1,
            balanced=True,
            trees=forest.USUAL.trees,
            depth=forest.USUAL.depth - (landmarks >= 32),  # with many classes the leaves are large
            samples=forest.USUAL.samples,
            candidates=6,
            seed=seed,
            threads=threads,
        )
    )


def _learn_edges(trainer: _core.Trainer, plan: Plan, view_model: int, examples: list[int]) -> None:
    place = {landmark: k for k, landmark in enumerate(plan.landmarks[view_model].tolist())}
    edges = np.array([(place[a], place[b]) for a, b in plan.skeleton if a in place and b in place], np.int32)
    scenes: list[Floats] = []
    shapes: list[Floats] = []
    for example in map(trainer.example, examples):
        scale = standard_scale(example.box)
        scenes.append(scale * pgh.find_segments(example.image, example.box))
        shapes.append(scale * example.points)
    trainer.add_edges(_core.Wire(edges, scenes, shapes, pgh.PHOTOS._core(), _core.Labels.discriminant, 4), examples)


def learn(
    trainer: _core.Trainer, plan: Plan, corpus: Corpus, length: float, seed: int, threads: int, progress: Progress
) -> None:
    sharpness = np.array([trainer.example(e).sharpness for e in range(len(corpus.examples))])
    order = np.argsort(np.random.default_rng(seed).exponential(size=len(sharpness)) / sharpness**2).tolist()
    for view_model, landmarks in enumerate(progress.track(plan.landmarks, "Forests and edges")):
        examples = [e for e in order if plan.views[corpus.examples[e].view].view_model == view_model]
        for _ in landmarks:
            trainer.add_voter(view_model, 200 + round(6000 * min(1, length) ** 0.5))
        _grow_classifier(trainer, examples, len(landmarks), seed, threads)
        _learn_edges(trainer, plan, view_model, examples[:_EDGE_OBJECTS])
