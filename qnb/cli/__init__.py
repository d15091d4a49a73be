"""The ``qnb`` command, the papermill runner and the report of a run. The command is public."""

__all__: list[str] = []
