"""The tools of `fxjit.testing`."""
