"""Keeps corpus_arguments.py working, since real descriptions are not part of the repository."""

import sys

from support.commands import SUITE, run


def test_made_up_arguments_reach_the_backend_alike_from_serve_and_from_the_binary():
    printed = run(sys.executable, SUITE / "corpus_arguments.py", SUITE / "descriptions", "--compiled")
    assert printed.splitlines()[-1] == "total: 2 operations, 4 calls, 0 without arguments, 0 faults"
