"""The native loop."""

from msgspec import Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.call_repair import repair_calls
from covey.agents.native.calls import Calls
from covey.agents.native.compaction import Compactor
from covey.agents.native.context import (
    awaits_reply,
    offer_tools,
    prepare_context,
    start_of_turn,
    update_facts,
)
from covey.agents.native.failed_edits import remind_of_failed_edits
from covey.agents.native.limits import TurnLimits
from covey.agents.native.replies import Replies
from covey.agents.native.toolbox import Toolbox, builtin_tools
from covey.agents.native.unfinished import follow_up
from covey.agents.workspace import Workspace
from covey.machine.configs import Configs
from covey.models.interface import ModelError
from covey.models.providers import Providers
from covey.protocol.events import AssistantMessage, Failure, TurnEnd
from covey.settings.config import Config


class NativeAgent(Struct, frozen=True):
    configs: Configs
    providers: Providers
    can_ask: bool

    async def run(self, turn: Turn, workspace: Workspace, hooks: Hooks) -> TurnEnd:
        folder_config = await self.configs.follow(turn.session)
        config = folder_config.current()
        _, start = start_of_turn(turn.branch)
        replies = Replies(turn, self.providers, folder_config)
        compactor = Compactor(turn, replies, hooks, config.compaction)
        try:
            if start.purpose == "compact":
                return await compactor.on_request(start.note)
            return await self._loop(turn, workspace, hooks, replies, compactor, config)
        except ModelError as error:
            return TurnEnd("failed", _failure(error))

    async def _loop(
        self,
        turn: Turn,
        workspace: Workspace,
        hooks: Hooks,
        replies: Replies,
        compactor: Compactor,
        config: Config,
    ) -> TurnEnd:
        survey = await workspace.handle.survey(turn.session.mode)
        builtin = [tool for tool in builtin_tools(turn, survey) if hooks.allows_tool(tool.name)]
        calls = Calls(turn, workspace, hooks, self.can_ask)
        limits = TurnLimits(turn, config.limits)
        toolbox = Toolbox(turn, replies.window, config.model)
        toolbox.update([*builtin, *hooks.tools()])

        await calls.run_open(toolbox.callable)  # A restart may have left calls open.
        told_mode = turn.session.mode
        await prepare_context(turn, toolbox.shown, survey, hooks)
        while True:
            if end := follow_up(turn, config.retry.attempts):
                return end
            remind_of_failed_edits(turn)
            if end := limits.review():
                return end
            if toolbox.update([*builtin, *hooks.tools()]):
                offer_tools(turn, toolbox.shown)
            await turn.read_inbox(only_if_steered=not awaits_reply(turn.branch))
            if not awaits_reply(turn.branch):
                await hooks.before_stop()
                if awaits_reply(turn.branch):
                    continue
                return TurnEnd("completed")
            if turn.session.mode != told_mode:  # This happens when a plan is approved.
                told_mode = turn.session.mode
                await update_facts(turn, survey, hooks)
            if end := await hooks.before_step() or await hooks.before_request(replies.forecast()):
                return end
            await compactor.make_room()
            reply = await _ask_model(replies, compactor)
            turn.add(repair_calls(reply, toolbox.callable, turn.session.cwd))
            await calls.run_open(toolbox.callable)


async def _ask_model(replies: Replies, compactor: Compactor) -> AssistantMessage:
    """Only the provider counts tokens exactly, so a request that seemed to fit may overflow."""
    has_overflowed = False
    while True:
        try:
            return await replies.next()
        except ModelError as error:
            if error.kind != "overflow":
                raise
            await compactor.recover_from(error, again=has_overflowed)
            has_overflowed = True


def _failure(error: ModelError) -> Failure:
    return Failure("setup" if error.kind == "setup" else "provider", error.message)
