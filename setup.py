"""Builds the Cython kernels; everything else is declared in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CORE = Path("csboost/_core")

if sys.platform == "win32":
    FLAGS = ["/O2", "/fp:precise"]
else:
    # Fused multiply-adds would break ties differently from one processor to the next.
    FLAGS = ["-O3", "-g0", "-ffp-contract=off"]

extensions = [
    Extension(
        f"csboost._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[CORE.as_posix()],
        depends=[header.as_posix() for header in sorted(CORE.glob("*.h"))],
        extra_compile_args=FLAGS,
    )
    for source in sorted(CORE.glob("*.pyx"))
]
# Cython's memoryview support, compiled once instead of into every kernel.
SHARED = "csboost._core._cyutility"
extensions.append(Extension(SHARED, [], extra_compile_args=FLAGS))

setup(
    packages=[*find_packages(include=["csboost*"]), "csboost.reference"],
    package_dir={"csboost": "csboost", "csboost.reference": "reference"},
    package_data={"": ["py.typed", "*.pyi", "*.md", "data/*"]},
    include_package_data=False,
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
