"""``python -m qnb``, for where the command is not on the path."""

from .cli.main import main

if __name__ == "__main__":
    main(prog_name="qnb")
