"""Logistic regression on a raw table."""
