"""`affordmap label`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from affordmap.cli.common import GameOption, JsonOption, RunArgument, percent, print_facts, print_json
from affordmap.instrument.errors import AffordmapError

if TYPE_CHECKING:
    from affordmap.labeler.questions.guessing import Predict
    from affordmap.labeler.questions.workbench import Workbench

SHEET_SURVEY = 1000, 1500
"""Frames taken from all over, and for rare things. Sheets can take longer to make than a page to open."""
GOAL = 0.99


def _report(bench: "Workbench", as_json: bool, **more: object) -> None:
    known, sprites_known = bench.tally.known()
    to_goal, left = bench.log.decisions_to_reach(GOAL), len(bench.questions())
    if as_json:
        figures = {"known": known, "sprites_known": sprites_known, "questions_left": left}
        decisions = {"decisions": bench.decisions, "decisions_to_99": to_goal}
        print_json({"game": bench.game.folder, **decisions, **figures, **more})
        return
    sprites = "" if sprites_known is None else f", {percent(sprites_known)} of sprite pixels"
    facts = {
        "game": bench.game.folder,
        "decisions": f"{bench.decisions:,}"
        + (f", of which {to_goal:,} reached {GOAL:.0%}" if to_goal else ""),
        "known": f"{percent(known)} of pixels{sprites} (from {len(bench.survey.samples):,} frames)",
        "questions left": f"{left:,}{'' if bench.survey.complete else ' or more'}",
    }
    print_facts(facts | {name.replace("_", " "): value for name, value in more.items()})


def _on_paper(
    bench: "Workbench",
    answers: Path | None,
    sheets: Path | None,
    most: int,
    review: bool,
    predict: "Predict | None",
) -> dict[str, object]:
    from affordmap.labeler.questions.answers import ANSWERS, apply_answers
    from affordmap.labeler.questions.sheets import write_sheets

    outcome: dict[str, object] = {}
    if answers:
        outcome["new_decisions"] = apply_answers(bench, answers)
    if sheets:
        write_sheets(bench, (bench.labelled() if review else bench.questions())[:most], sheets, predict)
        outcome["to_fill_in"] = sheets / ANSWERS
    return outcome


def _in_browser(
    bench: "Workbench", frames: list[int], port: int | None, browser: bool, predict: "Predict | None"
) -> None:
    import threading
    import webbrowser

    from affordmap.labeler.web.app import create_app
    from affordmap.labeler.web.server import address_of, listen, serve

    app = create_app(bench, predict)
    with listen(port) as listener:
        url = address_of(listener) + (f"#frames={','.join(map(str, frames))}" if frames else "")
        typer.echo(f"Labelling {bench.game.name} at {url}", err=True)
        typer.echo("Each decision is saved at once. Press Ctrl+C to stop.", err=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        serve(app, listener)


def label(
    run: RunArgument,
    game: GameOption = None,
    sheets: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write contact sheets and a table to fill in.")
    ] = None,
    answers: Annotated[Path | None, typer.Option(metavar="CSV", help="Apply a filled-in table.")] = None,
    most: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Things on the sheets.")] = 60,
    review: Annotated[bool, typer.Option("--review", help="Put what is labelled on the sheets.")] = False,
    frames: Annotated[
        str,
        typer.Option(metavar="N,N,...", help="Frames for the viewer to step through.", show_default=False),
    ] = "",
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="The page's port. [default: a free one]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Label a recording's graphics, in the browser or on contact sheets."""
    from affordmap.instrument.recording.reader import Recording
    from affordmap.labeler.questions.own_game import own_game
    from affordmap.labeler.questions.workbench import Workbench

    listed = frames.replace(",", " ").split()
    if not all(number.isdecimal() and len(number) < 13 for number in listed):
        raise AffordmapError("--frames takes frame numbers, such as 10,500,900")
    own, news = own_game(run, game)
    if news:
        typer.echo(news, err=True)
    if sheets or answers:
        bench = Workbench(Recording(run), own, *SHEET_SURVEY)
        _report(bench, as_json, **_on_paper(bench, answers, sheets, most, review, None))
    else:
        bench = Workbench(Recording(run), own)
        _in_browser(bench, [bench.checked(int(number)) for number in listed], port, browser, None)
        _report(bench, as_json)
