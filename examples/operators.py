"""An agent that chooses among four operators on objects, beside a flat learner on the grid."""

from argparse import Namespace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from skimage.graph import MCP

from affordmap.environment import CHANNELS, OBJECT_COLUMNS
from examples.common import ACTIONS, FRAME_SKIP, make_learner, make_task, read_arguments, report, score

COLLECT, AVOID, ATTACK, EXIT = range(4)
TARGETS = (["gettable"], ["dangerous"], ["destroyable", "changeable"], ["portal"])
MOVES = {(-1, 0): "UP", (1, 0): "DOWN", (0, -1): "LEFT", (0, 1): "RIGHT"}
BLOCK, SQUARE, LEAD = 16, 2, 6
STEERING_FRAMES, OPERATOR_STEPS = 6, 4
HARM_COST, PUSH_COST = 20, 5
SOLID, MOVABLE, DANGEROUS, UI = map(CHANNELS.index, ("solid", "movable", "dangerous", "ui"))


def column(rows: NDArray[np.float32], *names: str) -> NDArray[np.float32]:
    return rows[..., [OBJECT_COLUMNS.index(name) for name in names]]


def targets(rows: NDArray[np.float32], operator: int) -> NDArray[np.float32]:
    """The objects that an operator is about, nearest first."""
    return rows[column(rows, *TARGETS[operator]).any(axis=1) & (column(rows, "avatar")[:, 0] == 0)]


def steer(operator: int, grid: NDArray[np.uint8], rows: NDArray[np.float32], facing: str) -> str:
    """The next button, by the cheapest path over blocks, from the one that the avatar is stepping onto."""
    origin = (column(rows[0], "y", "x") + LEAD * np.sign(column(rows[0], "vy", "vx"))).astype(int)
    here, (top, left) = origin // BLOCK, origin % BLOCK // SQUARE
    blocks = grid[top :: BLOCK // SQUARE, left :: BLOCK // SQUARE]
    cost = np.where((blocks[..., SOLID] > blocks[..., MOVABLE]) | blocks[..., UI], -1, 1.0)
    cost += (HARM_COST * blocks[..., DANGEROUS] + PUSH_COST * blocks[..., MOVABLE]) * (cost > 0)
    places = ((column(targets(rows, operator), "y", "x") - origin % BLOCK) / BLOCK).round().astype(int)
    places = places[((places >= 0) & (places < cost.shape)).all(axis=1)]
    if operator == ATTACK:
        cost[*places.T] = 1
    cost[*here] = 1
    paths = MCP(cost, fully_connected=False)
    distance = paths.find_costs([here])[0]
    reachable = np.argwhere(distance < np.inf)
    if operator == AVOID and len(places):
        goals, appeal = reachable, np.abs(reachable - places[0]).sum(axis=1).clip(max=4) * 2
    elif len(goals := places[distance[*places.T] < np.inf]):
        appeal = np.zeros(len(goals))
    elif operator == EXIT:  # With no exit in reach, it tries the east.
        goals, appeal = reachable, reachable[:, 1] * 100
    else:
        return "NOOP"
    path = paths.traceback(goals[np.argmax(appeal - distance[*goals.T])])
    move = MOVES[path[1][0] - path[0][0], path[1][1] - path[0][1]] if len(path) > 1 else "NOOP"
    in_reach = len(path) <= 2 + blocks[path[-1]][DANGEROUS]  # An enemy is struck before it touches.
    return "A" if operator == ATTACK and in_reach and move in (facing, "NOOP") else move


class Operators(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An action runs an operator for a while. The agent sees where each operator's nearest object is."""

    def __init__(self, frames: int) -> None:
        super().__init__(
            make_task(["grid", "objects"], frames, STEERING_FRAMES, grid_size=SQUARE, max_objects=64)
        )
        self.action_space = gymnasium.spaces.Discrete(len(TARGETS))
        self.observation_space = gymnasium.spaces.Box(-1, 1, (len(TARGETS), 4))

    def _nearest(self) -> NDArray[np.float32]:
        features = np.zeros((len(TARGETS), 4), np.float32)
        for operator in range(len(TARGETS)):
            for dx, dy in column(targets(self._seen["objects"], operator)[:1], "dx", "dy") / BLOCK:
                features[operator] = 1, np.tanh(dx / 4), np.tanh(dy / 4), 1 / (1 + np.hypot(dx, dy))
        return features

    def reset(self, **options: Any) -> Any:
        self._seen, info = self.env.reset(**options)
        self._button = self._facing = "NOOP"
        return self._nearest(), info

    def step(self, operator: Any) -> Any:
        total = 0.0
        for _ in range(OPERATOR_STEPS):
            if column(self._seen["objects"][0], "avatar").any():  # A hurt avatar blinks.
                button = steer(operator, self._seen["grid"], self._seen["objects"], self._facing)
                self._button = "NOOP" if button == self._button == "A" else button
                self._facing = button if button in MOVES.values() else self._facing
            self._seen, reward, terminated, truncated, info = self.env.step(ACTIONS.index(self._button))
            total += float(reward)
            if terminated or truncated:
                break
        return self._nearest(), total, terminated, truncated, info


def compare(arguments: Namespace) -> None:
    for name, env, step_frames in (
        ("operators", Operators(arguments.episode_frames), STEERING_FRAMES * OPERATOR_STEPS),
        ("flat grid", make_task("grid", arguments.episode_frames), FRAME_SKIP),
    ):
        steps, before, after = arguments.frames // step_frames, [], []
        with env:
            for seed in range(arguments.seeds):
                learner = make_learner(env, steps, seed)
                before.append(score(env, learner, arguments.episodes))
                after.append(score(env, learner.learn(steps), arguments.episodes))
        report(f"{name}, before PPO", before)
        report(f"{name}, after PPO", after)


if __name__ == "__main__":
    compare(read_arguments(__doc__))
