"""Running an extension's module and its `setup`."""

import hashlib
import importlib
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from msgspec.structs import replace

from covey.features.extensions.declarations import Declarations
from covey.features.extensions.faults import problem_of
from covey.features.extensions.sources import Source
from covey.host.threads import run_or_abandon
from covey.protocol.base import well_formed
from covey.protocol.methods.extensions import ExtensionProblem

LOAD_SECONDS = 30


class Loaded(NamedTuple):
    declared: Declarations
    """Empty after an error, as half an extension may be worse than none."""
    error: ExtensionProblem | None = None


def package_of(source: Source) -> str:
    """The top-level name of the modules that hold the extension's code."""
    if source.kind == "package":
        return source.location.partition(":")[0].partition(".")[0].strip()
    return f"covey_extension_{hashlib.sha256(os.fsencode(source.location)).hexdigest()[:16]}"


def forget_modules(source: Source) -> None:
    """Make the next `load` of a package run its module, and those below it, afresh."""
    if source.kind == "package":
        module = source.location.partition(":")[0].strip()
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{module}.")]:
            del sys.modules[name]
        importlib.invalidate_caches()


async def load(source: Source) -> Loaded:
    """An import may be slow, or never end."""
    try:
        return await run_or_abandon(lambda: _load(source), LOAD_SECONDS)
    except TimeoutError:
        return _failed(source, ExtensionProblem(f"Loading took more than {LOAD_SECONDS} s."))


def _load(source: Source) -> Loaded:
    declared = Declarations()
    try:
        found = _import(source) if source.kind == "package" else _run_file(source)
        setup = getattr(found, "setup", None) if isinstance(found, ModuleType) else found
        if not callable(setup) or inspect.iscoroutinefunction(setup):
            return _failed(source, ExtensionProblem("It needs a plain `def setup(covey):`."))
        setup(declared)
    except BaseException as error:  # even `sys.exit()`
        return _failed(source, problem_of(error, package_of(source)))
    return Loaded(declared)


def _import(source: Source) -> object:
    from importlib.metadata import EntryPoint

    return EntryPoint(source.name, source.location, "").load()


def _run_file(source: Source) -> ModuleType:
    """Not by `import`, which leaves bytecode beside the file and can miss a quick edit."""
    code = compile(_code_of(source), source.location, "exec", dont_inherit=True)
    module = ModuleType(package_of(source))
    module.__file__ = source.location
    sys.modules[module.__name__] = module  # dataclasses and type hints look it up there
    exec(code, vars(module))
    return module


def _code_of(source: Source) -> bytes:
    if source.accepted is None:
        return Path(source.location).read_bytes()
    if source.accepted.data is None:
        raise OSError(source.accepted.problem)
    return source.accepted.data


def _failed(source: Source, problem: ExtensionProblem) -> Loaded:
    placed = problem if problem.file else replace(problem, file=well_formed(source.location))
    return Loaded(Declarations(), placed)
