"""The modules that have moved since a release, whose pickles may still name them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Old name -> new name, below `csboost`. An entry is never removed.
MOVED_MODULES = {
    "_boosting": "_adaboost",
    "_boosting.paper": "_adaboost.paper",
    "_boosting.real": "_adaboost.real",
    "_costboost.estimator": "_costboost.classifier",
    "_schema": "_data.schema",
    "_store.expressions": "_costs.expressions",
    "_synthesis": "_adaboost.synthesis",
    "_synthesis.boosters": "_adaboost.synthesis.boosters",
    "_tree.features": "_store.migrations.pickled_features",
    "_trees": "_tree",
    "_trees.c45": "_c45.classifier",
    "_trees.ensemble": "_tree.ensemble",
    "_trees.tree": "_tree.tree",
}


class _Finder:
    """Imports an old name as a module with the new one's contents."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "csboost" or old not in MOVED_MODULES:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new = import_module(f"csboost.{MOVED_MODULES[module.__name__.partition('.')[2]]}")
        vars(module).update({k: v for k, v in vars(new).items() if not k.startswith("__")})


def serve_old_names() -> None:
    sys.meta_path.append(_Finder())
