"""IBM's devices: their snapshots in ``devices``, real ``jobs``, and the ``record`` of those."""

__all__: list[str] = []
