"""Run one finding again."""

import argparse

from fuzz import findings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("finding", help="as `run` printed it")


def run(options: argparse.Namespace) -> int:
    findings.replay(options.finding)
    print("fxjit is right about that case")
    return 0
