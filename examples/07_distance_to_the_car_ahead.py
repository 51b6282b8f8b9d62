"""The distance to the car ahead: python 07_distance_to_the_car_ahead.py [PHOTO CAMERA_FILE]"""

import sys

import numpy as np

import carshape
from carshape import synthetic

if len(sys.argv) > 2:
    image, camera = carshape.read_image(sys.argv[1]), carshape.Camera.load(sys.argv[2])
else:  # a rendered car whose middle is 14 m away
    camera, image = synthetic.road_camera(height=1.4, pitch=0), synthetic.clutter((960, 540), np.random.default_rng(0))
    synthetic.place_car(image, camera, synthetic.Car(), np.array([0.6, 14]), heading=4)

in_lane = [
    fit.pose for fit in carshape.load().detect(image, camera=camera) if fit.pose and abs(fit.pose.position[0]) < 1.8
]
if ahead := min(in_lane, key=lambda pose: pose.position[2], default=None):
    gap, deviation = ahead.corners[:, 2].min(), np.sqrt(ahead.covariance[2, 2])
    print(f"The car ahead ends {gap:.1f} m away, give or take {deviation:.1f}.")
