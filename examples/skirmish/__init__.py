"""Three armies of 333, played over UDP: `python -m examples.skirmish --help`."""
