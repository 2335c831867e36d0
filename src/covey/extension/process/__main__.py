"""An extension's process. It serves the host on its standard streams until its input ends.

Its arguments are two file descriptors, for what the extension prints, and then the import path.
"""

import asyncio
import atexit
import gc
import inspect
import io
import os
import signal
import sys
from collections import defaultdict
from contextlib import suppress
from types import ModuleType

import msgspec
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.extension.errors import BlockedError
from covey.extension.link import Caller, Clock, Declarations, ExtensionError, Function, Runner
from covey.extension.process.context import Landmarks, RemoteContext
from covey.extension.process.declarations import Registry
from covey.extension.process.faults import problem_of
from covey.machine.rpc import ForeignError, Peer, standard_streams
from covey.protocol.extensions import ExtensionProblem


class _Runner(Runner):
    def __init__(self) -> None:
        self._package = ""
        self._registry = Registry()
        self._landmarks: dict[str, Landmarks] = defaultdict(dict)

    async def load(self, module: str, location: bytes, code: bytes | None) -> Declarations:
        """It runs on a thread, so that a module may call `asyncio.run` as it is imported."""
        self._package = module
        error = await in_thread(self._set_up, os.fsdecode(location), code)
        return Declarations(error=error) if error else self._registry.declared

    async def check_arguments(self, tool: str, arguments: str) -> str:
        return msgspec.json.encode(self._registry.decode_arguments(tool, arguments)).decode()

    async def call(self, function: Function, caller: Caller, given: str) -> str | ExtensionProblem:
        run = self._registry.functions.get(function.key)
        if run is None:
            return function.problem("The extension no longer declares it.")
        clock, landmarks = Clock(function.timeout), self._landmarks[caller.session_id]
        is_command = function.kind == "command"
        ctx = RemoteContext(caller, self._package, landmarks, clock, is_command=is_command)
        try:
            async with clock.running():
                return await run(ctx, given)
        except (BlockedError, ForeignError):
            raise
        except ExtensionError as error:
            problem = error.problem
        except BaseException as error:  # Even `sys.exit()`, or an awaited task's cancel.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            if clock.has_run_out:
                place = problem_of(error.__cause__ or error, self._package)
                problem = replace(place, message=function.lateness)
            else:
                problem = problem_of(error, self._package)
        finally:
            ctx.is_stored = True
        return problem if problem.file else function.problem(problem.message)

    def forget(self, session_id: str) -> None:
        self._landmarks.pop(session_id, None)

    def _set_up(self, location: str, code: bytes | None) -> ExtensionProblem | None:
        try:
            found = _import(location) if code is None else _run_file(self._package, location, code)
            setup = getattr(found, "setup", None) if isinstance(found, ModuleType) else found
            if not callable(setup) or inspect.iscoroutinefunction(setup):
                return ExtensionProblem("It needs a plain `def setup(covey):`.")
            setup(self._registry)
        except BaseException as error:  # Even `sys.exit()`.
            return problem_of(error, self._package)
        return None


def _import(entry_point: str) -> object:
    from importlib.metadata import EntryPoint  # It is slow to import, and only packages need it.

    return EntryPoint("", entry_point, "").load()


def _run_file(name: str, file: str, code: bytes) -> ModuleType:
    """Run the accepted code. `import` would read the file, which may have changed since."""
    module = sys.modules[name] = ModuleType(name)  # Dataclasses and type hints look it up there.
    module.__file__ = file
    exec(compile(code, file, "exec", dont_inherit=True), vars(module))
    return module


def _flush_files() -> None:
    """Python itself may lose the buffer of an open file that is part of a cycle of references."""
    for each in gc.get_objects():
        if issubclass(type(each), io.IOBase):
            with suppress(Exception):
                each.flush()


def _flush_and_end(number: int, frame: object) -> None:
    """Python calls this even while the extension blocks or loops."""
    _flush_files()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


async def _serve(output: int, errors: int) -> None:
    async with standard_streams() as streams:
        for given, standard in ((output, 1), (errors, 2)):
            os.dup2(given, standard)
            os.close(given)
        await Peer("Covey", streams, _Runner()).run()


if __name__ == "__main__":
    output, errors, *sys.path[:] = sys.argv[1:]
    del sys.argv[1:]
    atexit.register(_flush_files)
    signal.signal(signal.SIGTERM, _flush_and_end)
    asyncio.run(_serve(int(output), int(errors)))
