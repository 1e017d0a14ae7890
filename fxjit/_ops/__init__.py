"""The table of operations, and the ways to run one on raw integers and raw ndarrays."""
