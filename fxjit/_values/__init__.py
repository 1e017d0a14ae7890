"""Formats, values and arrays as Python sees them."""
