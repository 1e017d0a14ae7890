"""What compiled code does with arrays and generators, written once on nodes.

Each routine adds blocks and statements to the function that is being recorded. It raises
`NotAnOperand` for arguments that are not its own, and a TypeError for those that Python refuses.
"""
