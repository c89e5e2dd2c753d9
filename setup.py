"""Builds the Cython kernels, once for each instruction set of the target machine."""

import os
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

KERNELS = Path("src/fastslda/_kernels")
CHECKED = os.environ.get("FASTSLDA_BOUNDSCHECK") == "1"

# No -march=native (a wheel must run on older CPUs) and no -ffast-math (it reorders sums and hides NaN).
FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno"]
X86_FLAGS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx2", "-mfma", "-mavx512f", "-mavx512dq", "-mavx512vl"],
}


def extensions():
    platform = sysconfig.get_platform()
    is_x86 = platform.endswith(("x86_64", "amd64", "universal2"))
    # python.org's Python for macOS builds for Intel and Arm at once, and these flags are for the Intel half.
    scope = ["-Xarch_x86_64"] if platform.endswith("universal2") else []
    included = [str(path) for path in KERNELS.iterdir() if path.suffix in (".pxi", ".pxd", ".h")]
    for source in sorted(KERNELS.glob("*.pyx")):
        if is_x86 or source.stem not in X86_FLAGS:
            flags = [word for flag in X86_FLAGS.get(source.stem, []) for word in (*scope, flag)]
            yield Extension(
                f"fastslda._kernels.{source.stem}",
                [str(source)],
                include_dirs=[str(KERNELS)],
                depends=included,
                extra_compile_args=FLAGS + flags,
            )


class BuildKernels(build_ext):
    """Swaps in clang-cl on Windows: Microsoft's compiler lacks the vector extensions that the kernels use."""

    def build_extensions(self):
        if self.compiler.compiler_type == "msvc":
            if not self.compiler.initialized:
                self.compiler.initialize()
            self.compiler.cc = shutil.which("clang-cl")
            if self.compiler.cc is None:
                raise PlatformError(
                    "fastslda builds with clang-cl on Windows: install LLVM and put it on PATH"
                )
            for extension in self.extensions:
                extension.extra_compile_args = [f"/clang:{flag}" for flag in extension.extra_compile_args]
        super().build_extensions()


setup(
    cmdclass={"build_ext": BuildKernels},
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
