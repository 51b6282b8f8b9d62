"""A skeleton for labels that state none."""

import numpy as np

from carshape._arguments import Floats


def spanning_skeleton(shapes: Floats) -> list[tuple[int, int]]:
    """The tree that joins landmarks which stay close to each other, by Prim's algorithm."""
    count = shapes.shape[1]
    total, times = np.zeros((count, count)), np.zeros((count, count))
    for shape in shapes[:: max(1, len(shapes) // 300)]:
        distances = np.linalg.norm(shape[:, None] - shape, axis=2)
        total += np.nan_to_num(distances**2)
        times += ~np.isnan(distances)
    cost = np.where(times > 0, total / np.maximum(times, 1), 1e9)
    joined, edges = np.arange(count) == 0, []
    while not joined.all():
        a, b = divmod(int(np.where(joined[:, None] & ~joined, cost, np.inf).argmin()), count)
        joined[b] = True
        if times[a, b]:
            edges.append((a, b))
    return edges
