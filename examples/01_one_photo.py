"""Find every vehicle in a photo: python 01_one_photo.py [PHOTO]"""

import sys

import cv2

import carshape
from carshape import synthetic

image = carshape.read_image(sys.argv[1]) if len(sys.argv) > 1 else synthetic.photo(0, azimuth=42, hidden=True)[0]
fits = carshape.load().detect(image)
for fit in fits:
    print(f"A {fit.kind}, seen {fit.view}, with a score of {fit.score:.2f}")
    for name, (x, y), confidence, seen in zip(fit.names, fit.points, fit.confidence, fit.inliers, strict=True):
        if confidence > 0:
            print(f"  {name:<24} {x:6.1f} {y:6.1f}  {'seen' if seen else 'filled in'}")
cv2.imwrite("cars.png", carshape.draw(image, fits))
