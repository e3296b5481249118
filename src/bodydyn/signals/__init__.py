"""Sampled signals: clocks, resampling and filtering."""

from bodydyn.signals.series import Series

__all__ = ["Series"]
