"""Reward and the end of an episode, from the memory that a game folder names."""

from collections.abc import Mapping

from affordmap.games.game import Adapter, RamValue
from affordmap.instrument.tap import Tap

NEAR = 8
"""Values with no more bytes than this between them are read in one go."""


def _holds(wanted: int | str, before: int, now: int) -> bool:
    return now > before if wanted == "rises" else now < before if wanted == "falls" else now == wanted


class _Gauges:
    """Named values in memory, decoded only when their bytes change."""

    def __init__(self, ram: Mapping[str, RamValue], tap: Tap) -> None:
        self._ram, self._tap = dict(ram), tap
        spans: list[list[int]] = []
        for start, end in sorted((at.address, at.address + at.size) for at in ram.values()):
            if spans and start <= spans[-1][1] + NEAR:
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([start, end])
        self._spans = [(start, end - start) for start, end in spans]
        self._memory: list[bytes] | None = None
        self.read()  # A wrong address is refused now, not in the middle of training.

    def read(self) -> dict[str, int]:
        """The same dictionary as last time if nothing has changed."""
        memory = [self._tap.read(*span) for span in self._spans]
        if memory != self._memory:
            self._memory = memory
            self._values = {
                name: at.number(self._tap.read(at.address, at.size)) for name, at in self._ram.items()
            }
        return self._values


class Referee:
    def __init__(self, adapter: Adapter, tap: Tap) -> None:
        self._rules = adapter.episode
        self._all = _Gauges(adapter.ram, tap)
        self._judged = _Gauges({name: adapter.ram[name] for name in adapter.episode.names}, tap)
        self.reset()

    def values(self) -> dict[str, int]:
        return self._all.read().copy()

    def reset(self) -> None:
        """Takes the memory as it is now for the start, so that loading a state earns nothing."""
        self._values = self._judged.read()
        self.ended = self._is_end(self._values, self._values)

    def _is_end(self, before: dict[str, int], now: dict[str, int]) -> bool:
        return any(
            all(_holds(wanted, before[name], now[name]) for name, wanted in ending.items())
            for ending in self._rules.end
        )

    def judge_frame(self) -> float:
        """The reward for the frame just run. Once `ended` is set, it stays so until a reset."""
        before, now = self._values, self._judged.read()
        if now is before:
            return 0.0
        self._values = now
        self.ended |= self._is_end(before, now)
        gains = (weight * max(now[name] - before[name], 0) for name, weight in self._rules.reward.items())
        losses = (weight * max(before[name] - now[name], 0) for name, weight in self._rules.penalty.items())
        return sum(gains) - sum(losses)
