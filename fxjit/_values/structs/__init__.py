"""Structs and `List`s in Python. Each is a view of one piece of memory, which is laid out as the
exported C struct is, and which compiled code takes by its address."""
