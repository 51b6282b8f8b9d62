import numpy as np
import pytest

import carshape
from carshape import interop


def test_fits_go_to_supervision_and_come_back(model, car):
    pytest.importorskip("supervision")
    (fit,) = fits = carshape.Tracker(model).update(car[0])
    detections, keypoints = interop.to_detections(fits), interop.to_keypoints(fits)
    assert detections.tracker_id.tolist() == [1] and detections["class_name"].tolist() == ["car"]
    assert detections.area == pytest.approx([fit.box[2] * fit.box[3]])
    np.testing.assert_allclose(interop.from_keypoints(keypoints), [fit.points], atol=1e-3)
    (again,) = carshape.Tracker(model).update(car[0], **interop.from_detections(detections))
    assert again.track_id == 1 and np.nanmean(np.abs(again.points - fit.points)) < 2
    assert len(interop.to_detections([])) == len(interop.to_keypoints([])) == 0
