"""The road peer: YOLOX-Nano on ONNX Runtime, on one thread, and ByteTrack behind it."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime

from carshape._arguments import Image

_KINDS = {2: "car", 5: "bus", 7: "truck"}
Found = dict[str, Any]


class Yolox:
    def __init__(self, options: Namespace) -> None:
        graph = onnx.load(options.data.parent / "peers/yolox_nano.onnx")
        del graph.graph.value_info[:]  # it was exported for one size
        shape = graph.graph.input[0].type.tensor_type.shape
        shape.dim[2].dim_param, shape.dim[3].dim_param = "height", "width"
        graph.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "cells"
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)

    def __call__(self, image: Image, threshold: float = 0.5, scale: float = 1) -> list[Found]:
        image = image if scale == 1 else cv2.resize(image, None, fx=scale, fy=scale)
        padded = cv2.copyMakeBorder(
            image, 0, -image.shape[0] % 32, 0, -image.shape[1] % 32, cv2.BORDER_CONSTANT, value=(114,) * 3
        )
        inputs = {self._session.get_inputs()[0].name: padded.transpose(2, 0, 1)[None].astype(np.float32, order="C")}
        rows, found = self._session.run(None, inputs)[0][0], []
        for stride in 8, 16, 32:
            columns = padded.shape[1] // stride
            level, rows = np.split(rows, [columns * padded.shape[0] // stride])
            scores = level[:, 4:5] * level[:, [5 + kind for kind in _KINDS]]
            for cell in np.flatnonzero(scores.max(axis=1) >= threshold):
                centre, size = (
                    (level[cell, :2] + divmod(cell, columns)[::-1]) * stride,
                    np.exp(level[cell, 2:4]) * stride,
                )
                kind = list(_KINDS.values())[scores[cell].argmax()]
                found.append(
                    {
                        "bbox": (np.r_[centre - size / 2, size] / scale).tolist(),
                        "score": float(scores[cell].max()),
                        "kind": kind,
                    }
                )
        return [
            found[n] for n in cv2.dnn.NMSBoxes([own["bbox"] for own in found], [own["score"] for own in found], 0, 0.45)
        ]


def byte_track(detections: Iterable[list[Found]], threshold: float, rate: float) -> Iterator[list[Found]]:
    import supervision
    from trackers import ByteTrackTracker

    tracker = ByteTrackTracker(frame_rate=rate, track_activation_threshold=threshold, high_conf_det_threshold=threshold)
    for found in detections:
        boxes = np.reshape([own["bbox"] for own in found], (-1, 4))
        scores = np.array([own["score"] for own in found])
        tracked = tracker.update(
            supervision.Detections(np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], confidence=scores)
        )
        yield [
            {"bbox": [*box[:2], *(box[2:] - box[:2])], "track_id": int(number)}
            for box, number in zip(tracked.xyxy, tracked.tracker_id, strict=True)
            if number >= 0
        ]
