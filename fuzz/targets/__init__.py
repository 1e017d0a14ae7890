"""What the campaigns try. A target is a module with two functions.

`draw(data, layout)` makes a case from libFuzzer's bytes and one of the formats being visited.
A case is `(what, numbers)`: plain literals, of which the numbers can be shrunk.
`check(what, numbers)` raises AssertionError if fxjit is wrong about it.

`simpler(what)`, if it has one, yields smaller cases to try.
`SECONDS_A_FORMAT` is how long to stay with a format, so that compiling is a small part of the time.
"""

NAMES = (
    "arithmetic",
    "mixed",
    "text",
    "functions",
    "algebra",
    "transforms",
    "integrator",
    "programs",
    "portable",
    "language",
    "structs",
    "untidy",
    "exported",
    "proofs",
    "reader",
    "peers",
    "packets",
)
