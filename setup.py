"""Builds the Cython kernels; everything else is declared in pyproject.toml."""

import os
import shlex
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
# Last on the command line, and so able to override the flags above, which CFLAGS cannot.
FLAGS += shlex.split(os.environ.get("CSBOOST_CFLAGS", ""))

# The stable ABI lets one wheel serve every CPython from 3.11 on. A local build has no use for it.
ABI3 = os.environ.get("CSBOOST_ABI3") == "1"


def kernel(name: str, sources: list[str]) -> Extension:
    return Extension(
        name,
        sources,
        include_dirs=[CORE.as_posix()],
        depends=[header.as_posix() for header in sorted(CORE.rglob("*.h"))],
        extra_compile_args=FLAGS,
        libraries=[] if sys.platform == "win32" else ["m"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
    )


extensions = [
    kernel(".".join(source.with_suffix("").parts), [source.as_posix()])
    for source in sorted(CORE.rglob("*.pyx"))
]
# Cython's memoryview support, compiled once instead of into every kernel.
SHARED = "csboost._core._cyutility"
extensions.append(kernel(SHARED, []))

setup(
    packages=[
        *find_packages(include=["csboost*"]),
        "csboost.reference",
        "csboost.reference.costboost",
    ],
    package_dir={"csboost": "csboost", "csboost.reference": "reference"},
    package_data={"": ["py.typed", "*.pyi", "*.md", "data/*", "templates/*"]},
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
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if ABI3 else {},
    },
)
