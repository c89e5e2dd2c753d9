"""Compiled kernels. `engine` is the fastest build that this CPU runs, unless FASTSLDA_ISA names another."""

import os
from importlib import import_module
from types import ModuleType

from fastslda._kernels.rows import instruction_sets


def load_engine(name: str) -> ModuleType:
    """The kernels as compiled for one instruction set."""
    if name not in instruction_sets():
        raise ValueError(f"FASTSLDA_ISA is {name!r}, but this CPU runs only {', '.join(instruction_sets())}.")
    return import_module(f"fastslda._kernels.{name}")


ISA = os.environ.get("FASTSLDA_ISA", "").lower() or instruction_sets()[-1]
engine = load_engine(ISA)
