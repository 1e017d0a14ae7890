"""Programs that use only fxjit's public names."""
