"""Error and time beside dlib, what each part adds, confidence, and the choice of view."""

import itertools
import os
import pickle
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import carshape
from carshape._arguments import Floats, standard_scale
from carshape.evaluation import auc
from carshape.scoring import scored_points
from suites import peer
from suites.common import Call, Case, cases, duration, figure, medians, race, table

SETS = ("photos", "occluded", "street_test", "catalogue")
ABLATION = {
    "Coarse network and shape fit (`fast`)": {"method": "fast"},
    "+ fine network and voting forests": {"observer": "votes"},
    "Close network in place of the forests (`robust`)": {},
    "Close network and forests": {"observer": "both"},
    "`robust` with a plain Gaussian fit for RANSAC": {"regulariser": "gaussian"},
}


def _call(model: carshape.Model, case: Case, grey: bool = False, view: bool = True, **recipe: str) -> Call:
    image = case.grey if grey else case.colour
    return partial(model.align, image, case.item.start_box, view=case.item.view if view else None, **recipe)


def _calls(model: carshape.Model, photos: list[Case], **settings: object) -> list[Call]:
    return [_call(model, case, **settings) for case in photos]


def _figures(sets: dict[str, list[Case]], points_of: Callable[[Case], Floats]) -> list[float]:
    errors = {name: np.array([case.error(points_of(case)) for case in own]) for name, own in sets.items()}
    return [*(float(values.mean()) for values in errors.values()), float(np.mean(errors["photos"] > 10))]


def _ours(model: carshape.Model, case: Case, **settings: object) -> Floats:
    return _call(model, case, **settings)().points


def _plot(rows: dict[str, list[float]], times: dict[str, float], path: Path) -> None:
    page, ((axes,),) = figure(1, 1, (6, 3.6))
    for name, figures in rows.items():
        axes.scatter(times[name] * 1e6, figures[0], color="grey" if "dlib" in name else "tab:blue")
        lift = -10 if "colour" in name else 4
        axes.annotate(name, (times[name] * 1e6, figures[0]), xytext=(5, lift), textcoords="offset points")
    axes.set(
        xlabel="Median time of one call (µs)",
        ylabel="Error on photos (px)",
        xlim=(0, 1.2e6 * max(times.values())),
        ylim=(0, 9),
    )
    page.savefig(path)


def _against_dlib(options: Namespace, model: carshape.Model, sets: dict[str, list[Case]]) -> None:
    runners, rows, sizes = {}, {}, {}
    for kind in ("default", "tuned"):
        name, predictor = f"dlib {kind}", peer.for_cars(options, kind)
        runners[name], sizes[name] = (
            [predictor.call(case) for case in sets["photos"]],
            len(pickle.dumps(predictor.views)),
        )
        rows[name] = _figures(sets, predictor.points) if options.train_dlib else [np.nan] * (len(SETS) + 1)
    for method, grey in itertools.product(("fast", "robust"), (True, False)):
        name = f"{method}, {'grey' if grey else 'colour'}"
        runners[name], sizes[name] = _calls(model, sets["photos"], method=method, grey=grey), len(pickle.dumps(model))
        rows[name] = _figures(sets, partial(_ours, model, method=method, grey=grey))
    all_times = race(runners, 15)
    times = {name: float(np.median(values)) for name, values in all_times.items()}
    table(
        "Alignment" + ("" if options.train_dlib else " (dlib is timed only; --train-dlib measures its errors)"),
        ["", *SETS, "Failures", "Median time", "Mean time", "Median / dlib default's", "Model"],
        [
            [
                name,
                *row[:4],
                f"{row[4]:.1%}",
                duration(times[name]),
                duration(all_times[name].mean()),
                times[name] / times["dlib default"],
                f"{sizes[name] / 1e6:.1f} MB",
            ]
            for name, row in rows.items()
        ],
    )
    if options.train_dlib:
        _plot(rows, times, options.plots / "error-against-time.png")


def _confidence(options: Namespace, model: carshape.Model, photos: list[Case]) -> None:
    clear, hidden = (carshape.read_dataset(options.data / f"cars/{name}.json") for name in SETS[:2])
    given, chosen, occluded = (
        carshape.evaluate(model, clear),
        carshape.evaluate(model, clear, choose_view=True),
        carshape.evaluate(model, hidden),
    )
    errors, confidence, covered = scored_points(given.outcomes + occluded.outcomes)
    band = (confidence > 0.85) & (confidence < 0.95)
    misses = np.concatenate(
        [
            np.einsum(
                "ka,kab,kb->k",
                d := (o.fit.points - o.item.points)[ok := np.isfinite(o.errors)],
                np.linalg.inv(o.fit.covariance[ok]),
                d,
            )
            for o in given.outcomes + occluded.outcomes
        ]
    )
    far = scored_points(occluded.outcomes)[0]
    traces = np.concatenate(
        [
            np.trace(o.fit.covariance[np.isfinite(o.errors)], axis1=1, axis2=2) * standard_scale(o.item.box) ** 2
            for o in occluded.outcomes
        ]
    )
    times = medians({"given": _calls(model, photos), "chosen": _calls(model, photos, view=False)})
    rows = {
        "`hidden_auc` on occluded": occluded.hidden_auc,
        "The covariance's trace as a sign of points over 10 px off, AUC on occluded": auc(-traces, far > 10),
        "Seen and right, of points with confidence 0.85 to 0.95": float(np.mean((errors[band] <= 10) & ~covered[band])),
        "Labels inside the 90% ellipse": float(np.mean(misses < 4.605)),
        "View not given: `view_right`": chosen.view_right,
        "View not given: `answered`": chosen.answered,
        "View not given: error / view given": chosen.mean / given.mean,
        "View not given: time / view given": times["chosen"] / times["given"],
    }
    table(
        "Confidence and the choice of view", ["", "Measured"], [[name, f"{value:.3f}"] for name, value in rows.items()]
    )


def _levels(options: Namespace) -> None:
    """Each level needs its own process. The fastest of three turns counts, since the machine's load varies."""
    model = os.path.abspath(options.model or carshape.model.BUNDLED)
    command, best = [sys.executable, "-m", "suites.alignment", options.data.resolve(), model], {}
    for level in ("avx512", "avxvnni", "avx2", "baseline") * 3:
        used, *times = subprocess.check_output(
            command, cwd=Path(__file__).parents[1], env=os.environ | {"CARSHAPE_CPU": level}, text=True
        ).split()
        best[used] = np.minimum(best.get(used, np.inf), np.array(times, float))
    table("CPU levels", ["Level", "`robust`", "`fast`"], ([name, *map(duration, own)] for name, own in best.items()))


def run(options: Namespace) -> None:
    model, sets = carshape.load(options.model), {name: cases(options.data / f"cars/{name}.json") for name in SETS}
    _against_dlib(options, model, sets)
    times = medians({name: _calls(model, sets["photos"], **recipe) for name, recipe in ABLATION.items()})
    table(
        "What each part adds",
        ["", *SETS, "Time"],
        [
            [name, *_figures(sets, partial(_ours, model, **recipe))[:4], duration(times[name])]
            for name, recipe in ABLATION.items()
        ],
    )
    _confidence(options, model, sets["photos"])
    _levels(options)


if __name__ == "__main__":  # one CPU level, which is fixed for the life of a process
    loaded, sample = carshape.load(sys.argv[2]), cases(Path(sys.argv[1]) / "cars/photos.json")
    print(
        carshape.cpu_level(),
        *medians({m: _calls(loaded, sample, method=m, grey=True) for m in ("robust", "fast")}).values(),
    )
