"""The container of models and checkpoints: a zip of ``.npy`` arrays and a JSON header, with no pickle."""

import json
import math
import zipfile
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fastslda.io.atomic import replacing

FORMAT, VERSION = "fastslda model", 2
_HEADER = "header.json"


def write_archive(
    path: str | PathLike[str], header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Nothing is compressed or dated, so the same model always gives the same bytes."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, allow_nan=False)
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(array), version=(1, 0), allow_pickle=False)


def read_archive(path: str | PathLike[str]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = file.seek(0, 2)
                # A file that another program has zipped again may be compressed, but never a hundredfold.
                if sum(member.file_size for member in archive.infolist()) > 100 * size + 2**24:
                    raise ValueError("its parts claim to be far larger than it is")
                header = json.loads(archive.read(_HEADER))
                if header["format"] != FORMAT or not isinstance(header["version"], int):
                    raise ValueError("its header names another format")
                members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
                readable = header["version"] <= VERSION
                arrays = {m.filename[:-4]: _read_array(archive, m) for m in members if readable}
        except MemoryError:
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy each have several ways to say so.
            raise damaged(path, error) from error
    if not readable:
        raise ValueError(
            f"{path} has format version {header['version']}, but this fastslda reads up to {VERSION}. "
            "It was saved by a newer one: upgrade."
        )
    return header, arrays


def damaged(path: str | PathLike[str], error: Exception) -> ValueError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return ValueError(f"{path} is damaged or not a fastslda model ({cause}). Copy it again, or fit again.")


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(member) as stream:
        npy.read_magic(stream)
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != member.file_size - stream.tell():
            raise ValueError(f"{member.filename} does not hold the numbers that it claims")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
