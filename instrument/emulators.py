"""The emulator that runs each console. The taps read their internals, so only these versions will do."""

from importlib.metadata import version

from affordmap.instrument.console import Console
from affordmap.instrument.errors import AffordmapError

EMULATORS = {Console.NES: ("stable-retro", "1.0.1"), Console.GAMEBOY: ("pyboy", "2.8.1")}


def emulator_name(console: Console) -> str:
    return " ".join(EMULATORS[console])


def wrong_emulator(console: Console, finding: str) -> AffordmapError:
    package, needed = EMULATORS[console]
    return AffordmapError(
        f"cannot tap this {package} ({finding}); run: pip install --force-reinstall {package}=={needed}"
    )


def check_version(console: Console) -> None:
    package, needed = EMULATORS[console]
    if (installed := version(package)) != needed:
        raise wrong_emulator(console, f"it is version {installed}")
