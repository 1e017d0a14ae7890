"""From the IR to LLVM, on scalars or lanes, and from there to machine code that Python can call."""
