"""The sections of the page."""

import base64
import io
from html import escape

import numpy as np

from carshape import drawing
from carshape.images import to_pillow
from carshape.model import Model
from carshape.report import charts
from carshape.scoring import FAILURE, Outcome, scored_points

_WORST = 24
_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;color:#111827;background:#fff;max-width:1000px;margin:2em auto;padding:0 1em}
section{display:flex;flex-wrap:wrap;gap:1em 2em;align-items:flex-start}
td,th{padding:1px 8px;text-align:right;overflow-wrap:anywhere}td:first-child,th:first-child{text-align:left}
td:last-child{width:130px}td div{height:10px;background:#2563eb}text{font-size:12px}
figure{margin:0;max-width:300px}figcaption{font-size:13px;overflow-wrap:anywhere}b{font-size:1.6em;display:block}
"""


def _headline(figures: dict[str, float | None]) -> str:
    shown = {
        "objects": ("objects", "{}"),
        "mean": ("mean error", "{:.2f} px"),
        "median": ("median error", "{:.2f} px"),
        "failures": (f"objects over {FAILURE:g} px", "{:.1%}"),
        "answered": ("landmarks answered", "{:.1%}"),
        "ap": ("average precision of detection", "{:.2f}"),
    }
    return "".join(
        f"<div><b>{form.format(figures[key])}</b>{name}</div>"
        for key, (name, form) in shown.items()
        if figures.get(key) is not None
    )


def _tables(outcomes: list[Outcome], model: Model) -> str:
    columns = np.array([outcome.errors for outcome in outcomes]).T
    landmarks = [
        (name, int(np.isfinite(c).sum()), float(np.nanmean(c)))
        for name, c in zip(model.names, columns, strict=True)
        if np.isfinite(c).any()
    ]
    means: dict[str, list[float]] = {}
    for outcome in outcomes:
        means.setdefault(outcome.item.view or str(outcome.fit.view), []).append(outcome.mean)
    views = [(view, len(values), float(np.mean(values))) for view, values in sorted(means.items())]
    return charts.bar_table("Landmark", landmarks) + charts.bar_table("View", views)


def _curves(outcomes: list[Outcome]) -> str:
    errors, confidence, hidden = scored_points(outcomes)
    limits = np.linspace(0, 20, 101)
    shares = np.searchsorted(np.sort([outcome.mean for outcome in outcomes]), limits, "right") / len(outcomes)
    right, bins = (errors <= FAILURE) & ~hidden, np.minimum(confidence * 10, 9).astype(int)
    reliability = np.array([(confidence[bins == b].mean(), right[bins == b].mean()) for b in np.unique(bins)])
    return charts.share_chart(np.c_[limits, shares], 20, "Mean error (px)", "Objects within it") + charts.share_chart(
        reliability, 1, "Confidence", "Points that were visible and right", diagonal=True
    )


def _modes(model: Model, view: str) -> str:
    shape = model.shape_model(view)
    place = {landmark: k for k, landmark in enumerate(model.landmarks(view))}
    edges = [[place[a], place[b]] for a, b in model.skeleton if a in place and b in place]
    scale, parts = 55 / np.abs(shape.mean).max(), []
    for n, (mode, variance) in enumerate(zip(shape.modes[:3], shape.variances[:3], strict=True)):
        for deviations, colour in (-2.5, charts.ORANGE), (2.5, charts.BLUE):
            points = scale * (shape.mean + deviations * np.sqrt(variance) * mode) + (75 + 155 * n, 65)
            parts += [charts.polyline(points[edge], colour, 1.2) for edge in edges]
    return f"<div>{escape(view)}<br>{charts.svg(465, 130, parts, 'Shape modes')}</div>"


def _figure(outcome: Outcome) -> str:
    item, fit = outcome.item, outcome.fit
    picture, scale, shift = drawing.close_up(item.photo.read(), item.box)
    found, truth = fit.points * scale + shift, item.points * scale + shift
    drawing.wire_frame(picture, found, fit.skeleton, fit.inliers)
    misses = np.stack([found, truth], axis=1)[np.isfinite(found + truth).all(axis=1)]
    drawing.lines(picture, misses, drawing.TRUTH)
    drawing.discs(picture, misses[:, 1], 2, drawing.TRUTH)
    content = io.BytesIO()
    to_pillow(picture).save(content, "JPEG", quality=85)
    name = escape(f"{item.image_path.name if item.image_path else 'In memory'}, {fit.view}")
    source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    return f"<figure><img alt='{name}' src='{source}'><figcaption>{outcome.mean:.1f} px: {name}</figcaption></figure>"


def page(figures: dict[str, float | None], outcomes: list[Outcome], model: Model) -> str:
    worst = sorted(outcomes, key=lambda outcome: -outcome.mean)[:_WORST]
    summary = [
        (
            "Summary",
            "Errors are in px after scaling each box to a diagonal of 282 px, and capped at 40.",
            _headline(figures),
        ),
    ]
    sections = (
        summary
        if not outcomes
        else [
            *summary,
            ("Errors by landmark and by view", "", _tables(outcomes, model)),
            (
                "Cumulative error and calibration",
                "Where the confidence is true, the second curve follows the diagonal.",
                _curves(outcomes),
            ),
            (
                "Shape modes",
                "The three largest modes of each view, 2.5 deviations each way.",
                "".join(_modes(model, view) for view in model.views),
            ),
            (
                "The worst fits",
                "Green points were seen, orange ones filled in; magenta marks the labels.",
                "".join(map(_figure, worst)),
            ),
        ]
    )
    body = "".join(f"<h2>{title}</h2><p>{note}</p><section>{content}</section>" for title, note, content in sections)
    head = "<meta charset='utf-8'><meta name='viewport' content='width=device-width'><title>carshape evaluation</title>"
    return f"<!doctype html><html lang='en'>{head}<style>{_STYLE}</style><h1>carshape evaluation</h1>{body}</html>"
