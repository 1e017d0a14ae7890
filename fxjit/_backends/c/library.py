"""The definitions that generated C may name. Each goes into a file only if something does name it.

A library is C source in paragraphs, each of which defines one name that begins with `fx_` or `FX_`.
One with `WIDTH` in its name is a template for nodes of any multiple of 64 bits.
"""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

_NAME = re.compile(r"\b(?:fx|FX)_\w+")
_TEXT = re.compile(r'/\*.*?\*/|"[^"\n]*"', re.DOTALL)
_DEFINITION = re.compile(
    r"#\s*define (FX_\w+)|^typedef [^;{]*?(?:\{.*?\} )?(fx_\w+)\W*?[;\[]|^static .*?(fx_\w+)[(\[]",
    re.MULTILINE | re.DOTALL,
)


@cache
def library(package: str, file: str) -> dict[str, str]:
    paragraphs = files(package).joinpath(file).read_text("utf-8").strip().split("\n\n")
    found = ((_DEFINITION.search(_TEXT.sub("", x)), x) for x in paragraphs)
    return {name[name.lastindex or 0]: text for name, text in found if name}


def needed_by(source: str, libraries: Iterable[dict[str, str]]) -> dict[str, str]:
    """By name, and each after those that it needs."""
    parts, found = {name: text for x in libraries for name, text in x.items()}, dict[str, str]()

    def visit(text: str, own: str) -> None:
        for name in dict.fromkeys(_NAME.findall(_TEXT.sub("", text))):
            if name != own and name not in found and (definition := _definition(name, parts)):
                visit(definition, name)
                found[name] = definition

    visit(source, "")
    return found


def _definition(name: str, parts: dict[str, str]) -> str | None:
    if name in parts or not (width := re.search(r"\d+$", name)):
        return parts.get(name)
    template = parts.get(f"{name[: width.start()]}WIDTH", "")
    return template.replace("WIDTH", width[0]).replace("LIMBS", str(int(width[0]) // 64))
