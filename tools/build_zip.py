"""Build the plugin's ZIP: `python3 tools/build_zip.py [FOLDER]`. It needs only the standard library."""

from __future__ import annotations

import configparser
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PLUGIN = "oblique_forest"
_FILES = ("__init__.py", "plugin.py", "metadata.txt", "requirements.txt", "LICENSE", "README.md")
_FOLDERS = ("orf_engine", "resources", "ui")


def plugin_files() -> Iterator[Path]:
    """Everything that ships, without caches and hidden files."""
    yield from (ROOT / name for name in _FILES)
    for path in sorted(path for folder in _FOLDERS for path in (ROOT / folder).rglob("*")):
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(ROOT).parts):
            yield path


def build(folder: Path) -> Path:
    """Write the ZIP into `folder`. The same sources give the same bytes."""
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"{PLUGIN}-{metadata['general']['version']}.zip"
    with zipfile.ZipFile(target, "w") as archive:
        for path in plugin_files():
            entry = zipfile.ZipInfo(f"{PLUGIN}/{path.relative_to(ROOT).as_posix()}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return target


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist"))
