"""cutwise in scikit-learn: a classifier with a chosen cut-off, and a scorer for any goal."""

from cutwise.sklearn.classifier import CutoffClassifier
from cutwise.sklearn.scorer import CutoffScorer

__all__ = ["CutoffClassifier", "CutoffScorer"]
