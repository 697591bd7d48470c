"""The environment against the stock emulator only stepping, on one core and the same buttons."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import affordmap
from affordmap.environment import GameEnv
from affordmap.instrument.console import Console
from affordmap.instrument.replays import parse_inputs
from affordmap.instrument.rom import Rom
from benchmarks.common import DEMO_ROMS, Row, benchmark_roms, cpu_seconds, print_rows, random_replay
from benchmarks.recording import step_pyboy, step_stable_retro

FRAMES, REPEATS, RESETS = 1200, 2, 10
EVERY_ROM = (("grid", 1), ("grid", 4))
DEMO_ONLY = (("mask", 4), ("objects", 4), ("pixels", 4))


def _play(env: GameEnv, actions: list[int]) -> float:
    env.reset()
    started = time.process_time()
    for action in actions:
        env.step(action)
    return time.process_time() - started


def _rows(rom: Rom, start: str) -> Iterator[Row]:
    # The bare emulator is timed from power-on with and without the play, so that only the play counts.
    opening = len(parse_inputs(start))
    replay = random_replay(rom, start, opening + FRAMES)
    title = replace(replay, buttons=replay.buttons[:opening], commands=replay.commands[:opening])
    step = step_stable_retro if rom.console is Console.NES else step_pyboy
    bare = cpu_seconds(lambda: step(rom, replay), REPEATS) - cpu_seconds(lambda: step(rom, title), REPEATS)
    held, actions = np.unique(replay.buttons[opening:], return_inverse=True)
    choices = [affordmap.Buttons(int(buttons)) for buttons in held]
    for observe, skip in EVERY_ROM + DEMO_ONLY * (rom.path in DEMO_ROMS):
        with warnings.catch_warnings(action="ignore"):  # A game without labels costs as much to observe.
            env = affordmap.make_env(rom.path, observe, start=start, actions=choices, frame_skip=skip)
        with env:
            seconds = min(_play(env, actions[::skip].tolist()) for _ in range(REPEATS))
            what = f"step {rom.path.name}, {observe}, frame_skip={skip}"
            yield Row(what, FRAMES / seconds, "frames/s", "bare emulator", FRAMES / bare)
            if skip == 1:
                yield Row(f"reset {rom.path.name}", 1000 * cpu_seconds(env.reset, RESETS), "ms")


def measure() -> Iterator[Row]:
    for rom, start in benchmark_roms():
        yield from _rows(rom, start)


if __name__ == "__main__":
    print_rows(measure())
