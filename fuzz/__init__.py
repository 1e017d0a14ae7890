"""Checks that take longer than tests: `python -m fuzz --help`."""

from pathlib import Path

# Corpora and unfinished sweeps.
STATE = Path(".fuzz")
