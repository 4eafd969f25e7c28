"""Whom to act on, where an experiment shows what the action does."""
