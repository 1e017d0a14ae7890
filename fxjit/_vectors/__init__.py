"""Vec2 and Vec3, for Python and for Numba."""
