"""`affordmap predict`."""

from pathlib import Path
from typing import Annotated

import typer

from affordmap.cli.common import (
    EveryOption,
    JsonOption,
    exit_on_failures,
    output_option,
    print_facts,
    print_json,
    progress_bar,
)
from affordmap.cli.train import DeviceOption


def predict(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A folder made by `train`, a model file, or 'pretrained'.")
    ],
    captures: Annotated[
        list[Path],
        typer.Argument(metavar="CAPTURE...", help="Images, videos, folders of them, or recordings."),
    ],
    output: Annotated[Path, output_option("OUT", "A folder for each frame's .npy and overlay.")],
    every: EveryOption = 1,
    boxes: Annotated[
        bool, typer.Option("--boxes", help="Also write and draw a box round each thing.")
    ] = False,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Do not shrink an enlarged capture to the console's pixels.")
    ] = False,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Predict the affordances of screenshots and video."""
    from affordmap.model import prediction

    with progress_bar("Predicting") as progress:
        done = prediction.predict(
            model, captures, output, every=every, boxes=boxes, as_is=as_is, device=device, progress=progress
        )
    if as_json:
        print_json({"output": output, "frames": len(done.files), "failures": done.failures})
    elif done.files:
        print_facts({"output": output, "frames": f"{len(done.files):,}"})
    exit_on_failures(done.failures)
