"""Frees PyBoy when a game runs an illegal opcode, on which its `tick` would never return."""

import threading
from typing import Any

ILLEGAL_OPCODES = frozenset({0xD3, 0xDB, 0xDD, 0xE3, 0xE4, 0xEB, 0xEC, 0xED, 0xF4, 0xFC, 0xFD})
HIGH_RAM, INTERRUPT_ENABLE = 0xFF80, 0xFFFF
JUMP_TO_SELF = (0x18, 0xFE)
CHECK_SECONDS = 0.25


class LockupGuard:
    """A thread that steers a locked processor into an idle loop, so that the frame can end."""

    def __init__(self, pyboy: Any) -> None:
        self.locked_at: int | None = None
        self.ticking = False
        self._pyboy = pyboy
        self._stopped = threading.Event()
        threading.Thread(target=self._guard, daemon=True).start()

    def _guard(self) -> None:
        last = None
        while not self._stopped.wait(CHECK_SECONDS):
            position = (self._pyboy.frame_count, self._pyboy.register_file.PC) if self.ticking else None
            if position and position == last and self._pyboy.memory[position[1]] in ILLEGAL_OPCODES:
                self._free(position[1])
            last = position

    def _free(self, address: int) -> None:
        self.locked_at = address
        self._pyboy.memory[INTERRUPT_ENABLE] = 0
        self._pyboy.memory[HIGH_RAM : HIGH_RAM + len(JUMP_TO_SELF)] = JUMP_TO_SELF
        self._pyboy.register_file.PC = HIGH_RAM

    def stop(self) -> None:
        self._stopped.set()
