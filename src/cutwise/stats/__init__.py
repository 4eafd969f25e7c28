"""Intervals, resampling, guarantees, smoothing, comparison and calibration."""
