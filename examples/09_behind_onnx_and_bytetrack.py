"""Landmarks and poses under ByteTrack's ids, behind a YOLOX of 416 x 416 px.

pip install onnxruntime supervision trackers
python 09_behind_onnx_and_bytetrack.py yolox_nano.onnx clip.mp4
"""

import sys

import cv2
import numpy as np
import onnxruntime
import supervision
from trackers import ByteTrackTracker

import carshape

SIDE, CAR = 416, 2
CELLS = np.array([(x, y, step) for step in (8, 16, 32) for y in range(SIDE // step) for x in range(SIDE // step)])
session = onnxruntime.InferenceSession(sys.argv[1])


def detect(frame: np.ndarray) -> supervision.Detections:
    scale, square = SIDE / max(frame.shape), np.full((SIDE, SIDE, 3), 114, np.float32)
    small = cv2.resize(frame, None, fx=scale, fy=scale)
    square[: small.shape[0], : small.shape[1]] = small
    rows = session.run(None, {session.get_inputs()[0].name: square.transpose(2, 0, 1)[None]})[0][0]
    centres, halves = (rows[:, :2] + CELLS[:, :2]) * CELLS[:, 2:], np.exp(rows[:, 2:4]) * CELLS[:, 2:] / 2
    found = supervision.Detections(
        np.c_[centres - halves, centres + halves] / scale, confidence=rows[:, 4] * rows[:, 5 + CAR]
    )
    return found[found.confidence > 0.3].with_nms(0.45, class_agnostic=True)


video, byte_track, tracker = cv2.VideoCapture(sys.argv[2]), ByteTrackTracker(), carshape.Tracker(carshape.load())
while (frame := video.read()[1]) is not None:
    tracked = byte_track.update(detect(frame))
    for fit in tracker.update(frame, **carshape.interop.from_detections(tracked)):
        if fit.pose and fit.track_id is not None:
            print(f"car {fit.track_id}: {fit.view}, azimuth {fit.pose.azimuth:.0f}")
