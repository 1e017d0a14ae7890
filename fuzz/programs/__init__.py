"""Random loop programs, and running one under `fx.jit`, under `@njit` and on the oracle."""
