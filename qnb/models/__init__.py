"""Circuits, kernels, the learners over any kernel, and the other estimators.

A model never asks which backend it is on. The estimators are public as ``qnb.NAME``.
"""

__all__ = ["circuits", "mitigation", "qaoa"]
