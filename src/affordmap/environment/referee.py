"""Reward and the end of an episode, from the memory that a game folder names."""

from affordmap.games.game import Adapter
from affordmap.instrument.tap import Tap


def _holds(wanted: int | str, before: int, now: int) -> bool:
    return now > before if wanted == "rises" else now < before if wanted == "falls" else now == wanted


class Referee:
    def __init__(self, adapter: Adapter, tap: Tap) -> None:
        self._ram, self._rules, self._tap = adapter.ram, adapter.episode, tap
        self._watched = [(name, adapter.ram[name]) for name in sorted(adapter.episode.names)]
        self.values()  # A wrong address is refused now, not in the middle of training.
        self.reset()

    def values(self) -> dict[str, int]:
        return {name: at.number(self._tap.read(at.address, at.size)) for name, at in self._ram.items()}

    def _read(self) -> list[bytes]:
        return [self._tap.read(at.address, at.size) for _, at in self._watched]

    def reset(self) -> None:
        """Takes the memory as it is now for the start, so that loading a state earns nothing."""
        self._memory = self._read()
        self._values = self.values()
        self.ended = self._is_end(self._values, self._values)

    def _is_end(self, before: dict[str, int], now: dict[str, int]) -> bool:
        return any(
            all(_holds(wanted, before[name], now[name]) for name, wanted in ending.items())
            for ending in self._rules.end
        )

    def judge_frame(self) -> float:
        """The reward for the frame just run. Once `ended` is set, it stays so until a reset."""
        memory = self._read()
        if memory == self._memory:
            return 0.0
        before, now = self._values, self.values()
        self._memory, self._values = memory, now
        self.ended |= self._is_end(before, now)
        gains = (weight * max(now[name] - before[name], 0) for name, weight in self._rules.reward.items())
        losses = (weight * max(before[name] - now[name], 0) for name, weight in self._rules.penalty.items())
        return sum(gains) - sum(losses)
