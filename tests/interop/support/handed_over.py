"""One compiled crate with its own copy of the libraries, as a user would hand it over."""

import functools
import shutil
import tempfile
from pathlib import Path

from . import product
from .commands import SUITE, run

NOTES = SUITE / "descriptions/notes.json"
CARGO = {"CARGO_TARGET_DIR": str(product.SHARED_TARGET)}

# It is outside the checkout, whose workspace it would otherwise be asked to join.
_HOME = tempfile.TemporaryDirectory()


@functools.cache
def crate() -> Path:
    folder = Path(_HOME.name, "interop-handed-over")
    run(product.mcpgen(), "pull", "--spec", shutil.copy(NOTES, _HOME.name), "--out", folder)
    product.build(folder, "--locked")
    return folder
