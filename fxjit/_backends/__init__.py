"""From the IR to machine code, and to C."""
