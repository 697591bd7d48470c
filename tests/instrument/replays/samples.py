"""Small ROMs and replay files, built by hand."""

import base64
import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from affordmap.instrument.console import Console
from affordmap.instrument.replays import Replay, read_replay
from affordmap.instrument.rom import Rom


def nes_image(program=1, graphics=1, flags=(0, 0), seed=0):
    body = np.random.default_rng(seed).bytes(program * 0x4000 + graphics * 0x2000)
    return b"NES\x1a" + bytes([program, graphics, *flags]) + bytes(8) + body


def gameboy_image(size_code=0, ram_code=0):
    data = bytearray(0x8000 << min(size_code, 2))
    data[0x100:0x102] = 0x18, 0xFE  # A jump to itself.
    data[0x148:0x14A] = size_code, ram_code
    data[0x14D] = (-sum(data[0x134:0x14D]) - 25) % 256
    return bytes(data)


NES = Rom(Path("game.nes"), Console.NES, nes_image())
OTHER_NES = Rom(Path("other.nes"), Console.NES, nes_image(seed=1))
GAMEBOY = Rom(Path("game.gb"), Console.GAMEBOY, gameboy_image())


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def pyboy_file(entries, rom=GAMEBOY, state=None):
    digest = base64.b64encode(hashlib.sha256(rom.data).digest()).decode()
    return zlib.compress(json.dumps([entries, digest, state and base64.b64encode(state).decode()]).encode())


def read_bytes(path, data, rom=NES):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return read_replay(path, rom)


def replay_of(rom, buttons, commands=None, state=None):
    commands = np.zeros(len(buttons)) if commands is None else commands
    return Replay(
        Path("made"), rom.console, np.array(buttons, np.uint16), np.array(commands, np.uint8), state
    )


@st.composite
def damage(draw, data, within=None):
    """`data` with a few bytes changed, dropped or added, and perhaps cut."""
    data = bytearray(data)
    places = st.integers(0, within or len(data))
    for place, dropped, added in draw(st.lists(st.tuples(places, st.integers(0, 2), st.binary(max_size=2)))):
        data[place : place + dropped] = added
    return bytes(data[: draw(st.none() | places)])
