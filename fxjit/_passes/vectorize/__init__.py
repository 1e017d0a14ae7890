"""Which iterations of a loop are independent, and why not; the one lane loop; threads.

Every pass is IR in and IR out. `independence` finds how a loop's work can be shared among lanes,
and `lanes` builds the program that does it.
"""
