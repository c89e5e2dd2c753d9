"""Builds the Cython kernels, once for each instruction set of the target machine."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/fastslda/_kernels")
CHECKED = os.environ.get("FASTSLDA_BOUNDSCHECK") == "1"

# No -march=native (a wheel must run on older CPUs) and no -ffast-math (it reorders sums and hides NaN).
FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno"]
X86_FLAGS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx2", "-mfma", "-mavx512f", "-mavx512dq", "-mavx512vl"],
}


def extensions():
    is_x86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
    included = [str(path) for path in KERNELS.iterdir() if path.suffix in (".pxi", ".pxd", ".h")]
    for source in sorted(KERNELS.glob("*.pyx")):
        if is_x86 or source.stem not in X86_FLAGS:
            yield Extension(
                f"fastslda._kernels.{source.stem}",
                [str(source)],
                include_dirs=[str(KERNELS)],
                depends=included,
                extra_compile_args=FLAGS + X86_FLAGS.get(source.stem, []),
            )


setup(
    ext_modules=cythonize(
        list(extensions()),
        # Each setting has its own folder of generated C, since changed directives do not regenerate it.
        build_dir="build/cython-checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count(), "force": CHECKED}},
)
