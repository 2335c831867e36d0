"""Ask before a `git push`, even in the mode `full`, and keep well-known tokens from the model.

It catches an honest slip. A command can always be spelled in a way that a pattern misses.
"""

import re

from covey.extension import Context, Extension, events

PUSH = re.compile(r"\bgit\b[^|;&\n]*\bpush\b")
TOKEN = re.compile(r"\b(gh[pousr]_[A-Za-z0-9]{36,}|AKIA[A-Z0-9]{16}|sk-[\w-]{32,})")


def setup(covey: Extension) -> None:
    @covey.on("tool_call")
    async def confirm_push(ctx: Context, event: events.ToolCall) -> None:
        command = str(event.arguments.get("command", ""))
        if event.name == "bash" and PUSH.search(command):
            answer = await ctx.ask(f"Run `{command}`?", ["Push", "Do not push"])
            if answer != "Push":
                event.block("The user has not agreed to a push.")

    @covey.on("tool_result")
    async def hide_tokens(ctx: Context, event: events.ToolResult) -> None:
        event.text, hidden = TOKEN.subn("[token hidden]", event.text)
        if hidden:
            await ctx.notify(f"A token in the result of {event.name} was hidden.", "warning")

    @covey.on("input")
    async def refuse_tokens(ctx: Context, event: events.Input) -> None:
        if TOKEN.search(event.text):
            event.block("The prompt seems to hold a token. Take it out and send it again.")
