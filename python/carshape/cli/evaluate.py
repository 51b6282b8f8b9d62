import json
from pathlib import Path
from typing import Annotated

import typer

import carshape
from carshape._files import write
from carshape.cli import common


def evaluate(
    labels: common.Labels,
    model: common.ModelOption = None,
    method: common.Method = "robust",
    choose_view: Annotated[bool, typer.Option("--choose-view", help="Ignore the labels' views.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page of errors, calibration and worst fits.")
    ] = None,
    results: Annotated[Path | None, typer.Option(help="Write a COCO results list with the labels' own ids.")] = None,
    category: common.Category = None,
    split: common.Split = None,
) -> None:
    """Score a model against labels, from each object's start_box and view where it has them."""
    data = carshape.read_dataset(labels, category=category, split=split)
    common.protect([*labels, model, *(photo.path for photo in data.photos)], [report, results])
    found = carshape.evaluate(carshape.load(model), data, method=method, choose_view=choose_view)
    if report:
        found.save_html(report)
    if results:
        numbers = {photo: n if photo.id is None else photo.id for n, photo in enumerate(data.photos, 1)}
        entries = [
            carshape.export.coco_result(
                o.fit, id=o.item.id, image_id=numbers[o.item.photo], category_id=data.category_id
            )
            for o in found.outcomes
        ]
        write(results, json.dumps(entries))
    figures = found.as_dict()
    common.say(
        json.dumps(figures, indent=1)
        if as_json
        else "\n".join(f"{name:<11} {round(value, 3)}" for name, value in figures.items() if value is not None)
    )
