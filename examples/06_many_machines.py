"""Spread photos over a Dask cluster, by default a local one: python 06_many_machines.py [SCHEDULER_ADDRESS]"""

import sys

import numpy as np
from dask.distributed import Client

import carshape
from carshape import synthetic


def find_cars(image: np.ndarray, model: carshape.Model) -> list[carshape.Fit]:
    return model.detect(image)


if __name__ == "__main__":
    local = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with Client(sys.argv[1]) if len(sys.argv) > 1 else Client(**local) as client:
        model = client.scatter(carshape.load(), broadcast=True)  # pickled once for each worker
        photos = client.scatter([synthetic.photo(seed, azimuth=45)[0] for seed in range(8)])
        found = client.gather(client.map(find_cars, photos, model=model))
    print(f"{sum(map(len, found))} cars in {len(found)} photos")
