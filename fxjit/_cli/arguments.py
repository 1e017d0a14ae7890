"""Parsing that the commands share."""

import argparse
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NoReturn


class UsageError(Exception):
    """A wrong call or an unreadable file: one line, and exit status 2."""


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False)
        # So that `--k -1/2` is a value and not an unknown option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argument type that takes 10000, 10,000, 10_000 and 1e4."""

    def parse(text: str) -> int:
        if re.fullmatch(r"\s*(\d{1,3}([,_]\d{3})+|\d+|\d+(\.\d+)?[eE]\+?\d{1,2})\s*", text):
            number = Decimal(text.replace(",", ""))
            if least <= number <= most and number == int(number):
                return int(number)
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")

    return parse
