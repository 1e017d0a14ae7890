"""The protocol of `Peer`, as docs/protocol.md has it. Ticks count from the match's first."""
