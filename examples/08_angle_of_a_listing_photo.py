"""Which side of a car a photo shows, with no camera: python 08_angle_of_a_listing_photo.py [PHOTO]"""

import sys

import carshape
from carshape import synthetic

SIDES = ["front", "front left", "left", "rear left", "rear", "rear right", "right", "front right"]

image = carshape.read_image(sys.argv[1]) if len(sys.argv) > 1 else synthetic.photo(0, azimuth=135)[0]
cars = [fit for fit in carshape.load().detect(image, kinds=["car"]) if fit.pose]
if car := max(cars, key=lambda fit: fit.box[2] * fit.box[3], default=None):
    side = SIDES[round(car.pose.azimuth / 45) % 8]
    print(f"Taken from the {side}: azimuth {car.pose.azimuth:.0f}, elevation {car.pose.elevation:.0f} degrees.")
