"""What `fxjit.testing` and `fxjit fuzz` share."""
