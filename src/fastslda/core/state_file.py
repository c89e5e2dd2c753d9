"""The state of a fit's loop in a file, bit for bit: a tree of the engine's dataclasses, with no pickle."""

import dataclasses
import json
import sys
from hashlib import blake2b
from os import PathLike
from typing import Any

import numpy as np

from fastslda._kernels.team import aligned_copy
from fastslda.families import Likelihood
from fastslda.inference.topics import WordSums
from fastslda.io.archive import read_archive, write_archive

_PACKAGE = ("fastslda.inference.", "fastslda.training.")


def write_state(path: str | PathLike[str], state: Any) -> None:
    tree, arrays = _flatten(state)
    write_archive(path, {"state": tree}, arrays)


def name_state(state: Any) -> str:
    """A hash that changes with any part of the state."""
    tree, arrays = _flatten(state, shares_arrays=False)
    found = blake2b(json.dumps(tree, default=repr).encode(), digest_size=16)
    for array in arrays.values():
        found.update(np.ascontiguousarray(array).data)
    return found.hexdigest()


def _flatten(state: Any, shares_arrays: bool = True) -> tuple[Any, dict[str, Any]]:
    """The state as JSON, and the arrays that it names."""
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}

    def flatten(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            # An array keeps its memory order, which decides the order in which BLAS adds and thus the bits.
            turned = value.ndim > 1 and value.flags.f_contiguous and not value.flags.c_contiguous
            name = names.setdefault(id(value) if shares_arrays else len(names), str(len(names)))
            arrays[name] = value.T if turned else value
            return ["array", name, "turned" if turned else "plain" if value.ndim else "scalar"]
        if isinstance(value, float):
            return ["float", value.hex()]
        if isinstance(value, Likelihood):
            return ["likelihood", flatten(value.state())]
        if isinstance(value, dict):
            return ["dict", {name: flatten(item) for name, item in value.items()}]
        if type(value) in (list, tuple):
            return [type(value).__name__, list(map(flatten, value))]
        if isinstance(value, WordSums):
            return ["word sums", flatten(value.__getstate__())]
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return ["object", type(value).__module__, type(value).__name__, flatten(fields)]
        return ["value", value]

    return flatten(state), arrays


def read_state(path: str | PathLike[str], likelihood: Likelihood | None) -> Any:
    """Read a state back. The caller passes the likelihood, which may be the user's code."""
    header, arrays = read_archive(path)
    for name, array in arrays.items():
        if array.dtype == np.float32 and array.ndim == 2:
            arrays[name] = aligned_copy(array)

    def build(node: list[Any]) -> Any:
        match node:
            case ["array", name, form]:
                return (
                    arrays[name].T
                    if form == "turned"
                    else arrays[name][0]
                    if form == "scalar"
                    else arrays[name]
                )
            case ["float", digits]:
                return float.fromhex(digits)
            case ["likelihood", state] if likelihood:
                return likelihood.restored(build(state))
            case ["dict", items]:
                return {name: build(item) for name, item in items.items()}
            case ["list" | "tuple" as kind, items]:
                return (list if kind == "list" else tuple)(map(build, items))
            case ["object", module, name, fields] if module.startswith(_PACKAGE):
                kind = getattr(sys.modules.get(module), name, None)
                if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                    return kind(**build(fields))
            case ["word sums", fields]:
                sums = WordSums.__new__(WordSums)
                vars(sums).update(build(fields))
                return sums
            case ["value", value]:
                return value
        raise ValueError(f"{path} holds {node!r:.60}, which is no part of a fit. Delete it.")

    return build(header["state"])
