"""Two armies of 500, played in lockstep over UDP: `python -m examples.skirmish --help`."""
