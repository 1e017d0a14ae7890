"""Fourier transforms whose every component is the exact sum, rounded once.

A fast transform estimates each component within a known error, which decides nearly all of them.
The rest take the contract's sum. All of it is written on nodes, and runs on plain ints too.
"""
