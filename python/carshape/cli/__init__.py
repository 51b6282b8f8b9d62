"""The command line. Each command imports what it needs as it runs, so that all start quickly."""

import sys

import typer

from carshape.cli import align, calibrate, demo, evaluate, info, track, train
from carshape.cli.outputs import say
from carshape.errors import Error

app = typer.Typer(
    help="Find vehicles, their landmarks, poses and speeds in photos and video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo.demo, align.align, track.track, calibrate.calibrate, train.train, evaluate.evaluate, info.info):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="carshape")
    except (Error, ValueError, OSError, ImportError) as error:
        say(f"error: {error}", error=True)
        sys.exit(1)
