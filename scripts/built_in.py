"""Saving a model that ships with the package."""

from pathlib import Path

import textnb

MAX_BYTES = 5_000_000


def save_built_in(model: textnb.Model, target: Path) -> None:
    model.save(target)
    target.chmod(0o644)  # models are saved private, but this one is for everybody
    if (size := target.stat().st_size) > MAX_BYTES:
        raise SystemExit(f"{target}: {size:,} bytes is over {MAX_BYTES:,}; lower MAX_FEATURES")
    print(f"{target}: {size:,} bytes")
