"""An editable install finds every file, so only these notice one that a wheel would leave out."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
FOLDERS = {
    ".".join([top, *marker.parent.relative_to(ROOT / folder).parts]): marker.parent
    for top, folder in SETUP["package-dir"].items()
    for marker in (ROOT / folder).rglob("__init__.py")
}


def test_every_package_is_listed():
    assert sorted(FOLDERS) == sorted(SETUP["packages"])


def test_every_data_file_is_listed():
    listed = {
        path
        for package, patterns in SETUP["package-data"].items()
        for pattern in patterns
        for path in FOLDERS[package].glob(pattern)
    }
    files = (path for top in SETUP["package-dir"].values() for path in (ROOT / top).rglob("[!.]*.*"))
    needed = {path for path in files if path.suffix not in (".py", ".pyc", ".nbi", ".nbc")}
    assert {path for path in needed - listed if not {"source", "__pycache__"} & set(path.parts)} == set()
