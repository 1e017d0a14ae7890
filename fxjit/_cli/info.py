"""Show what a snapshot or replay holds, and whether it is whole."""

import argparse
import json
import sys

from fxjit._cli.reports import add_json_option, unreadable_is_usage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    from fxjit.sim._records import Tick, opened
    from fxjit.sim._state import combined

    with unreadable_is_usage(), opened(options.file) as recording:
        checksums, checkpoints = recording.take_start().flat.checksums(), [recording.tick]
        for event in recording.events:
            if isinstance(event, Tick):
                checksums = event.checksums
            else:
                checkpoints.append(event.tick)
    facts = {
        "file": options.file,
        "version": recording.version,
        "ticks": (ticks := recording.tick - recording.first_tick),
        "first_tick": recording.first_tick,
        "metadata": recording.metadata,
        "finished": recording.finished,
        "checksum": f"{combined(checksums):016x}",
        "checkpoints": checkpoints,
        "fields": [field._asdict() for field in recording.fields],
    }
    if options.json:
        print(json.dumps(facts))
    else:
        kind = f"a replay of {ticks:,} ticks" if ticks else "a snapshot"
        shown = checkpoints if len(checkpoints) <= 6 else [*checkpoints[:3], "...", checkpoints[-1]]
        ending = "finished" if recording.finished else "UNFINISHED"
        print(f"{options.file}: {kind}, {ending}, format version {recording.version}")
        print(
            f"checkpoints at ticks {', '.join(map(str, shown))}\nlast checksum {facts['checksum']}"
        )
        if recording.metadata:
            print(f"metadata {_printable(json.dumps(recording.metadata, ensure_ascii=False))}")
        width = max((len(field.name) for field in recording.fields), default=0)
        for field in recording.fields:
            print(f"  {field.name:{width}}  {field}")
    return 0 if recording.finished else 1


def _printable(text: str) -> str:
    """With every control character escaped, so that it cannot drive a terminal."""
    shown = "".join(x if x.isprintable() else json.dumps(x)[1:-1] for x in text)
    encoding = sys.stdout.encoding or "ascii"
    return shown.encode(encoding, "backslashreplace").decode(encoding)
