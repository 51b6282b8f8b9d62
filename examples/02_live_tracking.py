"""Track cars from a camera, or else in a rendered clip: python 02_live_tracking.py [CAMERA_NUMBER]"""

import sys

import cv2

import carshape
from carshape import synthetic

tracker = carshape.Tracker(carshape.load())

if len(sys.argv) > 1:
    camera = cv2.VideoCapture(int(sys.argv[1]))
    while (frame := camera.read()[1]) is not None and cv2.waitKey(1) != ord("q"):
        cv2.imshow("cars", carshape.draw(frame, tracker.update(frame)))
else:
    for frame, _ in synthetic.drive(30):
        for fit in tracker.update(frame):
            print(f"car {fit.track_id}, {fit.view}: front wheel at {fit['left_front_wheel'].round(1)}")
