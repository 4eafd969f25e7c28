"""The saved decision: its format, applying it, checking it, and its SQL."""
