"""Find a shape in a cluttered line drawing, with no start, by pairwise geometric histograms."""

import cv2
import numpy as np

from carshape import pgh
from carshape.synthetic import wireframe

random = np.random.default_rng(0)
shapes = [wireframe.hatchback(random) for _ in range(60)]
model = pgh.train(shapes, wireframe.EDGES, [wireframe.scene(shape, random) for shape in shapes])

truth = wireframe.moved(wireframe.hatchback(random), degrees=25, scale=1.2)
drawing = np.zeros((512, 512), np.uint8)
lines = np.concatenate([truth[wireframe.EDGES], wireframe.clutter(random, 40)])
cv2.polylines(drawing, list(lines.round().astype(np.int32)), False, 255)

segments = pgh.trace(drawing)
found = model.search(segments)
print(
    f"{len(segments)} segments; the shape was found within {np.linalg.norm(found.points - truth, axis=1).mean():.1f} px"
)
cv2.imwrite("labels.png", pgh.draw_labels(segments, model.label(segments)[:, 3], (512, 512)))
