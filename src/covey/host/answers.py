"""A person's answer to an ask."""

from functools import partial
from pathlib import Path

import msgspec

from covey.host.services import Services
from covey.machine.local.policy.rules import save_always
from covey.protocol.asks import Answers, Approval, Ask, Decision, Questions
from covey.protocol.envelope import Acceptance
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.protocol.events import AskResolved
from covey.protocol.limits import PROMPT_BYTES
from covey.store.transaction import Transaction

NOT_PENDING = Acceptance(False, "not-pending")


async def respond(host: Services, ask_id: str, value: bytes) -> Acceptance:
    """The first valid answer wins. Any later one is `not-pending`."""
    ask = await host.store.read(lambda tx: _find(tx, ask_id))
    if ask is None:
        return NOT_PENDING
    try:
        resolution = _resolution(ask, value)
        acceptance = await host.store.write(lambda tx: _resolve(host, tx, ask, resolution))
        for feature in host.features if acceptance.accepted else ():
            await feature.answered(ask, resolution)
        return acceptance
    except CoveyError as error:
        return Acceptance(False, "storage" if error.code == "storage" else "invalid", error.message)


def _find(tx: Transaction, ask_id: str) -> Ask | None:
    asks = (ask for session in tx.sessions.asking() for ask in session.asks)
    return next((ask for ask in asks if ask.ask_id == ask_id), None)


def _resolution(ask: Ask, value: bytes) -> AskResolved:
    if len(value) > PROMPT_BYTES:
        raise over_limit("answer", PROMPT_BYTES, "bytes")
    try:
        if isinstance(ask.request, Approval):
            return AskResolved(ask.ask_id, decision=msgspec.json.decode(value, type=Decision))
        answers = msgspec.json.decode(value, type=Answers)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise invalid(f"Invalid answer: {error}") from None
    _check_answers(ask.request, answers)
    return AskResolved(ask.ask_id, answers=answers)


def _check_answers(asked: Questions, answers: Answers) -> None:
    unanswered = {question.id: question for question in asked.questions}
    for answer in answers.answers:
        question = unanswered.pop(answer.id, None)
        if question is None:
            raise invalid(f"There is no question {answer.id!r}, or it is answered twice.")
        if len(answer.selected) > 1 and not question.multiple:
            raise invalid(f"The question {answer.id!r} takes only one option.")
        for choice in answer.selected:
            if choice not in question.options:
                raise invalid(f"{choice!r} is not an option. Give free text as `text`.")


def _rules_to_save(ask: Ask, decision: Decision | None) -> list[str]:
    if isinstance(ask.request, Approval) and decision and decision.decision == "always":
        return ask.request.rules if decision.rules is None else decision.rules
    return []


def _resolve(host: Services, tx: Transaction, ask: Ask, resolution: AskResolved) -> Acceptance:
    if tx.find(ask.session_id) is None:
        return NOT_PENDING
    take = tx.session if ask.is_for_acceptance else partial(host.scheduler.take_over, tx)
    session = take(ask.session_id)
    if ask not in session.asks:
        return NOT_PENDING
    tx.append(session, resolution)
    # Inside the transaction, so that only the winning answer saves its rules, and they hold for
    # the very next call. If they are refused, the ask is still there to be answered again.
    save_always(host.settings, Path(session.cwd), _rules_to_save(ask, resolution.decision))
    return Acceptance(True)
