"""Where things are, and how a command is run."""

import atexit
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from . import misfit

SUITE = Path(__file__).resolve().parent.parent
CHECKOUT = SUITE.parent.parent

# No test is to read or write the logins and keys of whoever runs it.
OWN_STATE = {"XDG_STATE_HOME": tempfile.mkdtemp()}
atexit.register(shutil.rmtree, OWN_STATE["XDG_STATE_HOME"])


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's variables, without the mcpgen or PostgreSQL settings of whoever runs the tests."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MCPGEN_", "PG"))}
    return {**inherited, **OWN_STATE, **(extra or {})}


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """Runs a command to its end and gives its standard output. A failure shows all that it printed."""
    env = environment(misfit.keep_visible(command, env))
    done = subprocess.run(command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    misfit.assert_absent(done.stderr)
    if done.returncode:
        raise RuntimeError(f"{shlex.join(map(str, command))} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def installed(name: str) -> Path:
    """The folder of something that the script `install` knows, which is installed on first use."""
    run(SUITE / "install", name)
    return CHECKOUT / "target" / "interop" / name


def beside_packages(script: str, packages: str) -> str:
    """A copy of one of the suite's scripts, in the folder where Node finds the packages that it imports."""
    return str(shutil.copy(SUITE / script, installed(packages)))
