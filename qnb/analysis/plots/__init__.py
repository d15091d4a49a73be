"""The notebooks' figures. A helper takes an optional ``ax``, and returns what it drew on."""

__all__ = [
    "classifiers",
    "clusters",
    "comparison",
    "curves",
    "denoising",
    "devices",
    "inspection",
    "pictures",
    "style",
]
