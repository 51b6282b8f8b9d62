import json
from pathlib import Path
from typing import Annotated

import typer

import carshape
from carshape.cli import common, outputs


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
    detect: Annotated[bool, typer.Option(help="Score the detector too.")] = True,
    category: common.Category = None,
    split: common.Split = None,
) -> None:
    """Score a model against labels, from each object's start_box and view where it has them."""
    data = carshape.read_dataset(labels, category=category, split=split)
    outputs.check_outputs([*outputs.files_of(data), model], [report, results])
    data, failures = data.without_absent_backgrounds(), outputs.Failures()
    found = carshape.evaluate(carshape.load(model), data, method=method, choose_view=choose_view, detect=detect)
    numbers = {photo: n if photo.id is None else photo.id for n, photo in enumerate(data.photos, 1)}
    entries = [
        carshape.export.coco_result(
            o.fit, id=o.item.id, image_id=numbers[o.item.photo], category_id=data.category_ids.get(o.item.kind, 1)
        )
        for o in found.outcomes
    ]
    with outputs.stopping():
        with failures.caught(results):
            if results:
                outputs.write_text(results, json.dumps(entries))
        with failures.caught(report):
            if report:
                found.save_html(report)
    for note in data.notes:
        outputs.say(note, error=True)
    if found.unscored:
        outputs.say(
            f"{len(found.unscored)} landmarks are not the model's, and were not scored: {', '.join(found.unscored)}",
            error=True,
        )
    figures = found.as_dict()
    lines = [f"{name:<11} {round(value, 3)}" for name, value in figures.items() if value is not None]
    outputs.say(
        json.dumps(figures, indent=1) if as_json else "\n".join(lines), error=outputs.is_standard_output(results)
    )
    raise typer.Exit(int(failures.count > 0))
