"""Commands that are stopped on the way keep what they finished, and complete it when run again."""

import os
import resource
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

import affordmap
from affordmap.instrument.recording.manifest import is_recording, read_manifest
from tests.conftest import DEMO_ROMS
from tests.instrument.recording.test_store import contents

ROM = DEMO_ROMS["nes"]
REPLAYS = ROM.parent / "replays"


def start(*arguments, **options):
    command = [sys.executable, "-m", "affordmap", *map(str, arguments), "--jobs", "1"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options)


def wait_for(command, condition):
    while not condition():
        assert command.poll() is None, command.stderr.read()
        time.sleep(0.005)


def with_small_disk(most_bytes):
    return partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most_bytes, most_bytes))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_record_stopped_after_an_episode(tmp_path, demo_runs, stop):
    with start("record", ROM, REPLAYS, "-o", tmp_path) as command:
        wait_for(command, lambda: is_recording(tmp_path) and read_manifest(tmp_path).episodes)
        os.killpg(command.pid, signal.SIGSTOP)
        with pytest.raises(affordmap.AffordmapError, match="another command"):
            affordmap.record(ROM, REPLAYS, tmp_path)
        os.killpg(command.pid, stop)
        os.killpg(command.pid, signal.SIGCONT)
        assert "Traceback" not in command.stderr.read()
    assert command.returncode != 0
    frames = affordmap.open(tmp_path)
    assert len(frames) < len(affordmap.open(demo_runs["nes"])) and frames[-1].known.all()
    assert affordmap.record(ROM, REPLAYS, tmp_path, jobs=1).kept
    assert contents(tmp_path) == contents(demo_runs["nes"])


@pytest.mark.parametrize("format", ["png", "video"])
def test_export_on_a_full_disk_says_so_and_keeps_the_earlier_export(tmp_path, demo_runs, format):
    affordmap.export(demo_runs["nes"], format, tmp_path, every=1000)
    before = contents(tmp_path)
    arguments = "export", demo_runs["nes"], "--format", format, "--every", 300, "-o", tmp_path
    with start(*arguments, preexec_fn=with_small_disk(4096)) as command:
        [message] = command.stderr.readlines()
    assert command.returncode == 1 and "File too large" in message
    assert contents(tmp_path) == before
