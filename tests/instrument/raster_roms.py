"""Tiny ROMs that show random graphics and change the picture's settings at every phase of a frame."""

import numpy as np

from affordmap.instrument.rom import load_rom

PPUCTRL, PPUMASK, PPUSTATUS, PPUSCROLL, PPUADDR, PPUDATA, OAMDMA = (
    0x2000,
    0x2001,
    0x2002,
    0x2005,
    0x2006,
    0x2007,
    0x4014,
)
CHANGES = 120
CODE, NOISE = 0xE000, 0xFE00


def _word(value):
    return [value & 0xFF, value >> 8]


def _store(address, value):
    return [0xA9, int(value), 0x8D, *_word(address)]  # LDA #value; STA address


def _wait(rounds):
    return [0xA2, int(rounds), 0xEA, 0xEA, 0xEA, 0xCA, 0xD0, 0xFA]  # LDX #rounds; NOP ×3; DEX; BNE


def _copy_noise(address, pages):
    # LDY #pages; LDX #0; TYA; EOR NOISE,X; STA PPUDATA; INX; BNE; DEY; BNE
    loop = [
        0xA0,
        pages,
        0xA2,
        0,
        0x98,
        0x5D,
        *_word(NOISE),
        0x8D,
        *_word(PPUDATA),
        0xE8,
        0xD0,
        0xF6,
        0x88,
        0xD0,
        0xF3,
    ]
    return _store(PPUADDR, address >> 8) + _store(PPUADDR, address & 0xFF) + loop


def _switch_bank(mapper, rng):
    bank = rng.integers(32)
    if mapper == 4:
        return _store(0x8000, rng.integers(6)) + _store(0x8001, bank)
    if mapper == 5:
        register = rng.choice([0x5104, 0x5200, 0x5201, 0x5202, *range(0x5120, 0x512C)])
        return _store(register, {0x5104: bank % 2, 0x5200: rng.integers(256)}.get(register, bank))
    return _store(rng.choice([0xB000, 0xC000, 0xD000, 0xE000]), bank % 8)


def _nes_change(kind, mapper, rng):
    first, second = rng.integers(256, size=2)
    return {
        "scroll": _store(PPUSCROLL, first) + _store(PPUSCROLL, second % 240),
        "address": _store(PPUADDR, first & 0x2F) + _store(PPUADDR, second),
        "control": _store(PPUCTRL, first & 0x3B),
        "layers": _store(PPUMASK, first & 0x1E),
        "tint": _store(PPUMASK, first & 0xE1 | 0x1E),
        "palette": _store(PPUMASK, 0)
        + _store(PPUADDR, 0x3F)
        + _store(PPUADDR, first & 0x1F)
        + _store(PPUDATA, second)
        + _store(PPUADDR, 0x20)
        + _store(PPUADDR, 0)
        + _store(PPUMASK, 0x1E),
        "bank": _switch_bank(mapper, rng),
        "status": [0xAD, *_word(PPUSTATUS)] * 4,
    }[kind]


def nes_rom(folder, kinds, mapper=0, graphics_banks=4, control=0, seed=0, ending=()):
    """Without `graphics_banks` it has CHR-RAM. Its 64 sprites crowd some lines, and have all attributes."""
    rng = np.random.default_rng(seed)
    code = [0x78, *_wait(255) * 30]  # The PPU ignores the first two frames.
    if mapper == 5:
        code += _store(0x5101, 3) + _store(0x5105, 0x44) + _store(0x5104, 2)
        code += [0xA2, 0, 0xBD, *_word(NOISE)]  # Fill the mapper's own RAM.
        code += [byte for page in range(4) for byte in (0x9D, 0, 0x5C + page)] + [0xE8, 0xD0, 0xEE]
    code += _copy_noise(0, 32) * (not graphics_banks) + _copy_noise(0x2000, 16) + _copy_noise(0x3F00, 1)
    code += _store(OAMDMA, NOISE >> 8) + _store(PPUCTRL, control) + _store(PPUMASK, 0x1E)
    loop = CODE + len(code)
    for _ in range(CHANGES):
        code += _nes_change(rng.choice(kinds), mapper, rng) + _wait(rng.integers(100, 256))
    code += [*ending, 0x4C, *_word(loop)]
    bank = np.zeros(0x2000, np.uint8)
    bank[: len(code)] = code
    noise = bank[NOISE - CODE :][:256]
    noise[:] = rng.integers(256, size=256)
    noise[0:80:4] = rng.integers(100, 110, size=20)
    noise[1:40:4] = rng.integers(0xFD, 0xFF, size=10)  # the tiles on which MMC2 switches banks
    bank[-6:] = _word(CODE) * 3
    header = bytes([*b"NES\x1a", 2, graphics_banks, mapper << 4 | 1]).ljust(16, b"\0")
    path = folder / f"raster-{mapper}.nes"
    path.write_bytes(header + bank.tobytes() * 4 + rng.bytes(0x2000 * graphics_banks))
    return load_rom(path)


LCDC, SCY, SCX, DMA, BGP, OBP0, OBP1, WY, WX, VBK = 0x40, 0x42, 0x43, 0x46, 0x47, 0x48, 0x49, 0x4A, 0x4B, 0x4F
BCPS, BCPD, OCPS, OCPD = 0x68, 0x69, 0x6A, 0x6B


def _write(address, value):
    return [0x3E, int(value), 0xEA, *_word(int(address))]  # LD A,value; LD (address),A


def _set(register, value):
    return _write(0xFF00 + register, value)


def _copy(source, target, length):
    # LD HL,source; LD DE,target; LD BC,length; LD A,(HL+); LD (DE),A; INC DE; DEC BC; LD A,B; OR C; JR NZ
    return [
        0x21,
        *_word(source),
        0x11,
        *_word(target),
        0x01,
        *_word(length),
        0x2A,
        0x12,
        0x13,
        0x0B,
        0x78,
        0xB1,
        0x20,
        0xF8,
    ]


def _gameboy_change(kind, rng):
    first, second = rng.integers(256, size=2)
    return {
        "scroll": _set(SCX, first) + _set(SCY, second),
        "window": _set(WX, first % 180) + _set(WY, second % 150),
        "control": _set(LCDC, first | 0x80),
        "switch": _set(LCDC, 0x73) + _set(LCDC, first | 0x80),
        "palette": _set(rng.choice([BGP, OBP0, OBP1]), first) + _set(BCPD, second) + _set(OCPD, first),
        "memory": _set(VBK, first & 1) + _copy(0x4000 + second, rng.integers(0x8000, 0x9FC0), 64),
        "sprites": _write(0xFE00 + first % 160, second % 168),
    }[kind]


def gameboy_rom(folder, kinds=(), colour=False, seed=0, ending=None):
    """`ending` is machine code to run after the changes, in place of repeating them."""
    rng = np.random.default_rng(seed)
    code = [0xF3, *_set(LCDC, 0), *_copy(0x4000, 0x8000, 0x2000), *_copy(0x3F00, 0xFE00, 160)]
    if colour:
        code += _set(VBK, 1) + _copy(0x6000, 0x8000, 0x2000) + _set(BCPS, 0x80) + _set(OCPS, 0x80)
        code += [
            byte
            for value in rng.integers(256, size=64)
            for byte in _set(BCPD, value) + _set(OCPD, ~value & 255)
        ]
    code += (
        _set(OBP0, 0xE4) + _set(OBP1, 0x1B) + _set(BGP, 0xD2) + _set(WY, 90) + _set(WX, 60) + _set(LCDC, 0xF3)
    )
    loop = 0x150 + len(code)
    for _ in range(CHANGES * bool(kinds)):
        code += _gameboy_change(rng.choice(kinds), rng)
        code += [
            0x06,
            int(rng.integers(100, 256)),
            0,
            0,
            0,
            0,
            0x05,
            0x20,
            0xF9,
        ]  # LD B,n; NOP ×4; DEC B; JR NZ
    code += ending or [0xC3, *_word(loop)]
    data = np.zeros(0x8000, np.uint8)
    data[0x100:0x103] = [0xC3, *_word(0x150)]
    data[0x143] = 0x80 * colour
    data[0x14D] = -(int(data[0x134:0x14D].sum()) + 25) % 256
    data[0x150 : 0x150 + len(code)] = code
    data[0x3F00:] = rng.integers(256, size=0x4100)
    data[0x3F00:0x3FA0:4] = rng.integers(60, 100, size=40)
    data[0x3F01:0x3FA0:4] %= 168
    path = folder / "raster.gb"
    path.write_bytes(data.tobytes())
    return load_rom(path)
