"""C's types and expressions, as text. An *operand* is an expression that needs no parentheses."""

import re
from typing import NamedTuple

from fxjit._ir.program import Item

WORD = re.compile(r"(?<![.>\w])[A-Za-z_]\w*")  # that is no member
DECLARATION = re.compile(r" *(?:const )?\w+ \**(\w+) = ")

_CAST = re.compile(r"\(u?int(\d+)_t\)")
_BRACKETS = re.compile(r"\([^(){}\[\]]*\)|\[[^(){}\[\]]*\]|\{[^(){}\[\]]*\}")


class Value(NamedTuple):
    text: str
    type: str

    @property
    def is_pointer(self) -> bool:
        return self.type.endswith("*")

    @property
    def is_signed(self) -> bool:
        return self.type.startswith("int") and self.type.endswith("_t")

    @property
    def width(self) -> int:
        """Of a truth, which is an `int`, 1."""
        return 64 if self.is_pointer else int(re.sub(r"\D", "", self.type) or 1)

    def declared(self) -> str:
        return f"{self.type}{' ' * (not self.is_pointer)}{self.text}"


def integer_type(width: int, is_signed: bool = False) -> str:
    return f"{'u' * (not is_signed)}int{width}_t" if width <= 64 else f"fx_u{width}"


def item_type(item: Item) -> str:
    return integer_type(item.bits, item.signed)


def zero(type: str) -> str:
    return "NULL" if type.endswith("*") else "{{0}}" if type.startswith("fx_u") else "0"


def _outline(text: str) -> str:
    """With a mark in place of each pair of brackets, and of all inside it."""
    count = 1
    while count:
        text, count = _BRACKETS.subn("#", text)
    return text


def operand(text: str) -> str:
    """Every operator between two operands has spaces around it."""
    return f"({text})" if " " in _outline(text) else text


def bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") and _outline(text) == "#" else text


def cast(type: str, text: str) -> str:
    """To an integer. A cast that is no narrower is then idle."""
    text, width = operand(text), Value("", type).width
    while (inner := _CAST.match(text)) and int(inner[1]) >= width:
        text = text[inner.end() :]
    return f"({type}){text}"
