"""`affordmap export`."""

from pathlib import Path
from typing import Annotated

import typer

from affordmap.cli.common import (
    ClusterOption,
    EveryOption,
    GameOption,
    JobsOption,
    JsonOption,
    RunArgument,
    SuggestedOption,
    output_option,
    percent,
    print_facts,
    print_json,
    progress_bar,
)
from affordmap.cli.info import CLOSING_FRAMES


def export(
    run: RunArgument,
    format: Annotated[str, typer.Option("--format", metavar="FORMAT", help="vgac, png or video.")],
    output: Annotated[Path, output_option("OUT", "A folder or, for a video, an .mp4 or .gif file.")],
    game: GameOption = None,
    suggested: SuggestedOption = False,
    every: EveryOption = 1,
    unique: Annotated[bool, typer.Option("--unique", help="Drop frames that repeat a picture.")] = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write frames and their labels as a dataset, or as an overlay video."""
    from affordmap.labeler import export as exporter
    from affordmap.labeler.coverage import measure_coverage
    from affordmap.labeler.frames import open_frames

    frames = open_frames(run, game, suggested)
    with progress_bar("Exporting") as progress:
        workers = exporter.Workers(jobs, cluster, progress)
        path, kept, duplicates = exporter.export(
            frames, format, output, every=every, unique=unique, workers=workers
        )
    coverage = measure_coverage(kept.spread(CLOSING_FRAMES))
    if as_json:
        figures = {"frames": len(kept), "duplicates": duplicates, "known": coverage.known}
        print_json({"output": path, **figures, "measured_frames": coverage.frames})
        return
    dropped = f" ({duplicates:,} duplicates dropped)" if unique else ""
    sampled = f" (in {coverage.frames:,} evenly spaced frames)" if coverage.frames < len(kept) else ""
    print_facts(
        {
            "output": path,
            "frames": f"{len(kept):,} of {len(frames):,}{dropped}",
            "known": f"{percent(coverage.known)} of pixels{sampled}",
        }
    )
