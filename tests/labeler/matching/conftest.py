import pytest

import affordmap
from tests.labeler.matching.helpers import in_process


@pytest.fixture(autouse=True)
def _in_process_and_in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("affordmap.instrument.recording.build.run_jobs", in_process)


@pytest.fixture(scope="session")
def nes(demo_runs):
    return affordmap.open(demo_runs["nes"])


@pytest.fixture(scope="session")
def play(nes):
    """Twelve frames of play, from all through the replays."""
    return [frame for frame in nes.spread(14) if (frame.labels == affordmap.Affordance.SOLID).any()][:12]
