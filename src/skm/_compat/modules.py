"""Module paths that saved files name, and where their contents are now."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "layers": ["head", "_compat.dropout"],
    "engine.dropout": ["_compat.dropout"],
    "tuned_svm": ["baselines", "engine.svm_search"],
}


class _OldModules:
    """An import hook that builds an old module from the names in its new homes."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_ours = name.startswith("skm.") and name.removeprefix("skm.") in MOVED
        return ModuleSpec(name, self) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for home in MOVED[module.__name__.removeprefix("skm.")]:
            names = vars(import_module(f"skm.{home}"))
            vars(module).update({n: value for n, value in names.items() if not n.startswith("__")})


def keep_alive() -> None:
    sys.meta_path.append(_OldModules())
