"""An extension's function as a tool of the agent."""

from functools import partial
from typing import Any

import msgspec

from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool
from covey.features.extensions.binding import TurnBinding
from covey.features.extensions.context import BoundContext
from covey.features.extensions.declarations import DeclaredTool
from covey.features.extensions.faults import ExtensionError
from covey.features.extensions.instance import Instance
from covey.machine.needs import UseTool

RESULT_LENGTH = 50_000


def tool_for(instance: Instance, declared: DeclaredTool, turn: Turn) -> Tool[Any]:
    about = declared.about

    async def run(arguments: msgspec.Struct, call: Call) -> Output:
        why = f"It is a tool of the extension {instance.name}."
        shown = msgspec.json.encode(arguments).decode()
        await call.permit(UseTool(shown, why, vouched=True, harmless=about.read_only))
        ctx = BoundContext(instance, TurnBinding(instance.host, turn, call.ask), about.name)
        function = partial(declared.function, **msgspec.structs.asdict(arguments))
        try:
            return Output(_text_of(await instance.call(ctx, function)))
        except ExtensionError as error:
            await instance.report(ctx.binding, error.problem, f"{about.name} failed", quietly=True)
            return Output(error.problem.message, failed=True)

    return about.run_by(run)


def _text_of(result: object) -> str:
    if result is None:
        return "Done."
    text = result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode()
    if len(text) > RESULT_LENGTH:
        return f"{text[:RESULT_LENGTH]}\n[Cut: {len(text) - RESULT_LENGTH:,} more characters.]"
    return text
