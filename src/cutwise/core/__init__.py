"""The tally and all that follows from it by counting. NumPy only."""
