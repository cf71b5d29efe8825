"""fairseq's --user-dir: images for its translation task and its Transformer.

It runs on Python 3.10, in fairseq's environment, and imports nothing of mmtcheck.
"""

from . import model, task

__all__ = ["model", "task"]
