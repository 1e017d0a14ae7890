"""Users' names and text, as C's identifiers, comments and strings."""

import re
import textwrap
import unicodedata
from collections.abc import Container, Iterable

_RESERVED = re.compile(
    # C, C++, and what their standard headers and compilers define.
    r"""(alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char\d+_t|class
    |co_(await|return|yield)|compl|concept|const|const(eval|expr|init|_cast)|continue|decltype
    |default|delete|do|double|dynamic_cast|else|enum|explicit|export|extern|false|float|for|friend
    |goto|if|inline|int|long|mutable|namespace|new|noexcept|not|not_eq|nullptr|operator|or|or_eq
    |private|protected|public|register|reinterpret_cast|requires|restrict|return|short|signed|sizeof
    |static|static_assert|static_cast|struct|switch|template|this|thread_local|throw|true|try
    |typedef|typeid|typename|typeof|typeof_unqual|union|unsigned|using|virtual|void|volatile|while
    |xor|xor_eq|errno|complex|imaginary|noreturn|offsetof|std(in|out|err)|defined
    |linux|unix|i386|mips|sun|sparc|powerpc|PPC|AVR|MIPSE[BL]|WIN(32|64|NT)
    |NULL|EOF|NAN|INFINITY|BUFSIZ|u?int\w*_t|(size|ptrdiff|wchar|max_align)_t
    |(U?INT\w*|SIZE|PTRDIFF|W(CHAR|INT)|SIG_ATOMIC)_(MAX|MIN|WIDTH))""",
    re.VERBOSE,
)
_LONGEST_STRING = 4000  # bytes. C promises 4,095


def spelled(name: str) -> str:
    """In ASCII: a Greek letter by its name, and any other without its accent or by its number."""

    def letter(x: str) -> str:
        title = unicodedata.name(x, "")
        if title.startswith("GREEK"):
            word = title.partition(" LETTER ")[2].partition(" WITH")[0].rpartition(" ")[2]
            return (word.title() if x.isupper() else word.lower()) or f"u{ord(x):04x}"
        plain = unicodedata.normalize("NFKD", x).encode("ascii", "ignore").decode()
        return plain or f"u{ord(x):04x}"

    return re.sub(r"\W+", "_", "".join(map(letter, name)), flags=re.ASCII)


class Names:
    """The identifiers of one scope. Those with one of the `prefixes` are for fxjit to make."""

    def __init__(self, taken: Iterable[str] = (), prefixes: Iterable[str] = ()) -> None:
        self.taken, self.prefixes = set(taken), ("fx_", "FX_", "FXJIT_", *prefixes)
        self._counts: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.taken or bool(_RESERVED.fullmatch(name))

    def for_user(self, wish: str) -> str:
        name = spelled(wish.rstrip("]).("))
        return "own_" * name.startswith(self.prefixes) + name

    def new(self, wish: str, others: Container[str] = ()) -> str:
        """As near to that as is free, and not among the others."""
        name = stem = re.sub(r"^(?=\d|$|_[A-Z_])", "x", spelled(wish))
        if _RESERVED.fullmatch(name):
            name += "_"
        while name in self or name in others:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self.taken.add(name)
        return name

    def of_all(self, wishes: Iterable[str]) -> list[str]:
        """A name that C can have as it is keeps it."""
        wishes = list(wishes)
        plain_first = sorted(wishes, key=lambda x: x in self or not x.isascii())
        return list(map({x: self.new(x) for x in plain_first}.__getitem__, wishes))


def comment(text: str, indent: str = "") -> str:
    lines = [_harmless(x).rstrip() for x in text.strip().expandtabs(4).split("\n")]
    return indent + "/* " + f"\n{indent} * ".join(lines).replace(" \n", "\n") + " */"


def paragraph(text: str) -> str:
    return comment(textwrap.fill(text, 94, break_long_words=False))


def _harmless(line: str) -> str:
    """It cannot end a comment, begin one, join the next line, or be a trigraph."""
    line = "".join(x if x.isprintable() else ascii(x)[1:-1] for x in line)
    line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)
    return re.sub(r"\\\s*$", r"\\.", line)


def string(text: str) -> str:
    data = text.encode("utf-8", "backslashreplace")
    if len(data) > _LONGEST_STRING:
        ends = data[: _LONGEST_STRING // 2], data[-_LONGEST_STRING // 2 :]
        data = "...".join(x.decode(errors="ignore") for x in ends).encode()
    plain = (chr(x) if 32 <= x < 127 and x not in b'"\\?' else f"\\{x:03o}" for x in data)
    return f'"{"".join(plain)}"'


def numbers(values: Iterable[object]) -> str:
    """As the items of an array."""
    items = ", ".join(map(str, values))
    return (
        "{\n" + textwrap.fill(items, 100, initial_indent="    ", subsequent_indent="    ") + "\n}"
    )


def signed(number: int) -> str:
    """A minus sign is no part of a constant, so the lowest of a type has none."""
    return f"({number + 1} - 1)" if number in (-(2**31), -(2**63)) else str(number)


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {x}" for x in lines]
