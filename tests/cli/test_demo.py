import shutil

from PIL import Image
from typer.testing import CliRunner

import affordmap
from affordmap.cli import app, demo


def test_the_demo_ends_with_labelled_frames_overlays_and_predictions(tmp_path, monkeypatch, demo_runs):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "OVERLAY_EVERY", 200)
    # A user's own, unfinished folder for the demo's ROM must not be what labels the demo.
    shutil.copytree(
        affordmap.open(demo_runs["nes"]).game.folder, "games/mine", ignore=lambda *_: ["labels.csv"]
    )
    result = CliRunner().invoke(app, ["demo", "--seconds", "1"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    for name in ("nes", "gbc"):
        frames = affordmap.open(f"affordmap-demo/{name}")
        assert len(frames) > 5000 and frames[300].known.all()
        assert Image.open(f"affordmap-demo/overlay-{name}.gif").n_frames > 5
    assert "majority" in result.output and Image.open("affordmap-demo/predictions.png").width > 2000
