"""Show what a snapshot or replay holds, and whether it is whole."""

import argparse
import json

from fxjit._cli.reports import add_json_option, unreadable_is_usage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    from fxjit.sim._frames import VERSION
    from fxjit.sim._records import Tick, opened
    from fxjit.sim._state import combined

    with unreadable_is_usage(), opened(options.file) as recording:
        checksums, checkpoints = recording.checksums(recording.start), [0]
        for event in recording.events:
            if isinstance(event, Tick):
                checksums = event.checksums
            else:
                checkpoints.append(event.tick)
    facts = {
        "file": options.file,
        "version": VERSION,
        "ticks": recording.tick,
        "finished": recording.finished,
        "checksum": f"{combined(checksums):016x}",
        "checkpoints": checkpoints,
        "fields": [field._asdict() for field in recording.fields],
    }
    if options.json:
        print(json.dumps(facts))
    else:
        kind = f"a replay of {recording.tick:,} ticks" if recording.tick else "a snapshot"
        shown = checkpoints if len(checkpoints) <= 6 else [*checkpoints[:3], "...", checkpoints[-1]]
        ending = "finished" if recording.finished else "UNFINISHED"
        print(f"{options.file}: {kind}, {ending}, format version {VERSION}")
        print(
            f"checkpoints at ticks {', '.join(map(str, shown))}\nlast checksum {facts['checksum']}"
        )
        width = max((len(field.name) for field in recording.fields), default=0)
        for field in recording.fields:
            print(f"  {field.name:{width}}  {field}")
    return 0 if recording.finished else 1
