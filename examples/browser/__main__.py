"""The example game in a browser, against this server. It needs `websockets` and the wasm extra."""

import argparse
import asyncio
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from examples.skirmish import game
from examples.skirmish.exported import skirmish
from fxjit import sim

_HERE = Path(__file__).parent


def _record_bots(path: Path, ticks: int = 450) -> None:
    with sim.Recorder(path, world := game.new_world()) as recorder:
        for inputs in np.stack([game.orders(n, ticks) for n in range(game.PLAYERS)], 1):
            game.step(world, inputs)
            recorder.record(inputs)


def site() -> dict[str, bytes]:
    """The files that the page needs, by name."""
    with TemporaryDirectory() as folder:
        skirmish.write(folder, wasm=True)
        paths = [Path(folder, x) for x in ("skirmish.mjs", "skirmish.wasm", "example.fxr")]
        _record_bots(paths[-1])
        paths += _HERE / "index.html", _HERE / "page.mjs", _HERE.parents[1] / "ports/follow.mjs"
        return {x.name: x.read_bytes() for x in paths}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.browser", description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any that is free")
    parser.add_argument("--delay", type=float, default=0, metavar="SECONDS", help="each way")
    options = parser.parse_args()
    if not 0 <= options.delay <= 2 or not 0 <= options.port < 2**16:
        parser.error("--delay is from 0 to 2, and --port from 0 to 65535")
    if missing := [x for x in ("websockets", "ziglang") if not find_spec(x)]:
        sys.exit(f"{parser.prog}: run this first: python -m pip install {' '.join(missing)}")
    from examples.browser.server import run

    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(run(site(), options.host, options.port, options.delay))
    except (OSError, RuntimeError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
