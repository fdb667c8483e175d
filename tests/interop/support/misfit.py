"""Fails a test whose server warns that valid arguments did not fit their generated type.

The server still sends the right request, so nothing but its log shows a type that loses data.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

WARNING = "valid arguments did not fit their generated type"


class Misfit(AssertionError):
    """Its text is the lines of the log that hold the warning."""


def keep_visible(command: Sequence[str | Path], env: Mapping[str, str] | None) -> dict[str, str]:
    """The variables under which a generated binary logs warnings, whatever its mcpgen.toml says."""
    if Path(command[0]).parent.parts[-2:] != ("checks", "debug"):
        return dict(env or {})
    env = {"MCPGEN_LOG": "info", **(env or {})}
    words = [part for word in command for part in str(word).split("=")]
    levels = {env["MCPGEN_LOG"], *(level for flag, level in pairwise(words) if flag == "--log")}
    if not levels <= {"warn", "info", "debug"}:
        raise AssertionError(f"a log level in {levels} would hide the warning of a type that does not fit")
    return env


def assert_absent(log: str) -> None:
    if lines := [line for line in log.splitlines() if WARNING in line]:
        raise Misfit("\n".join(lines))
