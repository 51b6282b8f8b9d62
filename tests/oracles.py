"""Slow, obvious NumPy versions of the C++ core."""

import numpy as np


def hog_blocks(grey, cell=8, block=2, bins=9):
    padded = np.pad(grey.astype(float), 1, mode="edge")
    gx, gy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    place = np.arctan2(gy, gx) / np.pi * bins - 0.5
    distance = np.abs((place[..., None] - np.arange(bins) + bins / 2) % bins - bins / 2)
    votes = np.hypot(gx, gy)[..., None] * np.maximum(1 - distance, 0)
    rows, columns = grey.shape[0] // cell, grey.shape[1] // cell
    cells = votes[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell, bins).sum(axis=(1, 3))
    raw = np.array(
        [
            [cells[i : i + block, j : j + block].ravel() for j in range(columns - block + 1)]
            for i in range(rows - block + 1)
        ]
    )
    clipped = np.minimum(raw / np.sqrt((raw**2).sum(axis=2, keepdims=True) + cell**4), 0.2)
    return clipped / np.sqrt((clipped**2).sum(axis=2, keepdims=True) + 1e-3)


def forest_posteriors(tests, leaves, descriptors):
    total = 0
    for tree, tree_leaves in zip(tests, leaves, strict=True):
        nodes, rows = np.ones(len(descriptors), int), np.arange(len(descriptors))
        while nodes[0] < len(tree):
            first, second, threshold = tree[nodes].T
            nodes = 2 * nodes + (descriptors[rows, first].astype(int) - descriptors[rows, second] < threshold)
        total = total + tree_leaves[nodes - len(tree)]
    return total / len(tests)


def procrustes(source, target):
    """The rotation with scale, and the shift, by SVD."""
    a, b = source - source.mean(axis=0), target - target.mean(axis=0)
    u, singular, vt = np.linalg.svd(a.T @ b)
    signs = np.array([1, np.sign(np.linalg.det(u @ vt))])
    matrix = (u * signs) @ vt * (singular @ signs) / (a**2).sum()
    return matrix, target.mean(axis=0) - source.mean(axis=0) @ matrix


def shape_posterior(model, points, noise):
    """Gaussian conditioning on the full covariance, in turn with Procrustes analysis."""
    seen, basis = ~np.isnan(points[:, 0]), model.modes.reshape(len(model.modes), -1).T
    rows, modal = np.repeat(seen, 2), (basis * model.variances) @ basis.T
    full, shape = modal + model.noise * np.eye(len(basis)), model.mean
    for _ in range(500):
        matrix, shift = procrustes(shape[seen], points[seen])
        offsets = ((points[seen] - shift) @ np.linalg.inv(matrix) - model.mean[seen]).ravel()
        pull = np.linalg.solve(
            full[np.ix_(rows, rows)] + noise**2 / np.linalg.det(matrix) * np.eye(rows.sum()), offsets
        )
        shape = model.mean + (modal[:, rows] @ pull).reshape(-1, 2)
    return (model.mean + (full[:, rows] @ pull).reshape(-1, 2)) @ matrix + shift


def pgh_histograms(segments, binning, samples=400):
    """Each neighbour as many small beads."""
    steps = segments[:, 1] - segments[:, 0]
    lengths, angles = np.linalg.norm(steps, axis=1), np.arctan2(steps[:, 1], steps[:, 0])
    beads = segments[:, :1] + ((np.arange(samples) + 0.5) / samples)[:, None] * steps[:, None]
    size = (binning.angle_bins, binning.along_bins, binning.distance_bins)
    out = np.zeros((len(segments), *size))
    for i, (x, y) in enumerate(steps / lengths[:, None]):
        along, across = ((beads - segments[i].mean(axis=0)) @ [[x, -y], [y, x]] / binning.radius).transpose(2, 0, 1)
        inside = (np.hypot(along, across) < 1) & (np.arange(len(segments)) != i)[:, None]
        distance = {"signed": (across + 1) / 2, "unsigned": np.abs(across), "radial": np.hypot(along, across)}[
            binning.distance
        ]
        owner = np.nonzero(inside)[0]
        angle = np.round((angles[owner] - angles[i]) / np.pi * size[0]).astype(int) % size[0]
        bins = angle, ((along[inside] + 1) / 2 * size[1]).astype(int), (distance[inside] * size[2]).astype(int)
        np.add.at(out[i], bins, lengths[i] * lengths[owner] / samples)
    return out
