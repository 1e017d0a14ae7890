"""The arithmetic itself: raw integers in, a raw integer and a fault code out.

Each kernel is written once, on unbounded ints and with no branch on its operands. Python runs it
as it stands; `fxjit._ir` records it for the compiler. A kernel never raises: whoever called it
acts on the fault. Its decorator is its row in the table of operations.
"""
