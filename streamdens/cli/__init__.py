"""The `streamdens` command. Nothing here imports Numba or river until a command needs a model."""

from streamdens.cli.app import main

__all__ = ["main"]
