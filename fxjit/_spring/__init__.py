"""The spring behind `fxjit spring`."""
