"""Use another detector's boxes, or clean up its keypoints. Rendered truth with added faults stands in for it."""

import numpy as np

import carshape
from carshape import synthetic

model = carshape.load()

# Boxes, every tenth frame. A box on a car that is followed already does not start a second track.
tracker = carshape.Tracker(model, detect=False)
for number, (frame, truth) in enumerate(synthetic.drive(30)):
    fits = tracker.update(frame)
    if number % 10 == 0:
        print("The box belongs to car", tracker.add(frame, np.add(truth.box, 5)).track_id)

# Keypoints, of which one is missing and one is far off.
landmarks = model.landmarks(truth.view)
keypoints = truth.points[landmarks]
keypoints[2], keypoints[5] = np.nan, keypoints[5] + 50
cleaned = model.shape_model(truth.view).fit(keypoints)
for k in np.flatnonzero(~cleaned.inliers):
    print(f"{model.names[landmarks[k]]}: {keypoints[k].round()} became {cleaned.points[k].round()}")
