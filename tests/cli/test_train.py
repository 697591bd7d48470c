import json
import subprocess
import sys

from typer.testing import CliRunner

from affordmap.cli import app
from tests.model.conftest import TINY_MODEL, toy_pair, write_vgac


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_train_then_predict(tmp_path):
    data = write_vgac(tmp_path / "data", map(toy_pair, range(6)))
    command = "train", data, "-o", tmp_path / "model", "--start-from", TINY_MODEL, "--steps", 2
    command += "--folds", 2, "--split", "RANDOM", "--augment", "none"
    table = invoke(*command).stdout
    assert all(word in table for word in ("Hamming", "IoU", "F1", "majority", "gettable", "worst fold"))
    report = json.loads(invoke(*command, "--json").stdout)
    assert [fold["test"]["model"]["frames"] for fold in report["folds"]] == [3, 3]

    result = invoke(
        "predict", tmp_path / "model", data, tmp_path / "none.png", "-o", tmp_path / "out", "--json"
    )
    assert result.exit_code == 1 and "none.png" in result.stderr
    assert json.loads(result.stdout)["frames"] == len(list((tmp_path / "out").glob("*.npy"))) == 6


def test_without_torch_the_install_command_is_given(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from affordmap.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "train", "run", "-o", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert "pip install" in result.stderr and "[model]" in result.stderr
