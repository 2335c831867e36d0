"""A person's answer to an ask."""

from functools import partial

import msgspec

from covey.host.feature import Change, Features
from covey.host.scheduler import Scheduler
from covey.protocol.asks import Answers, Approval, Ask, Decision, Questions
from covey.protocol.envelope import Acceptance
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.protocol.events import AskResolved
from covey.protocol.limits import PROMPT_BYTES
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

NOT_PENDING = Acceptance(False, "not-pending")


async def respond(
    store: Store, scheduler: Scheduler, features: Features, ask_id: str, value: bytes
) -> Acceptance:
    """The first valid answer wins. Any later one is `not-pending`."""
    found = await store.read(lambda tx: _find(tx, ask_id))
    if found is None:
        return NOT_PENDING
    session, ask = found
    try:
        resolution = _resolution(ask, value)
        changes = [await feature.prepare_answer(session, ask, resolution) for feature in features]
        acceptance = await store.write(lambda tx: _resolve(scheduler, tx, ask, resolution, changes))
        for feature in features if acceptance.accepted else ():
            await feature.answered(ask, resolution)
        return acceptance
    except CoveyError as error:
        return Acceptance(False, "storage" if error.code == "storage" else "invalid", error.message)


def _find(tx: Transaction, ask_id: str) -> tuple[SessionState, Ask] | None:
    asks = ((session, ask) for session in tx.sessions.asking() for ask in session.asks)
    return next((found for found in asks if found[1].ask_id == ask_id), None)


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


def _resolve(
    scheduler: Scheduler,
    tx: Transaction,
    ask: Ask,
    resolution: AskResolved,
    changes: list[Change | None],
) -> Acceptance:
    if tx.find(ask.session_id) is None:
        return NOT_PENDING
    take = partial(scheduler.take_over, tx) if ask.holds_up_work else tx.session
    session = take(ask.session_id)
    if ask not in session.asks:
        return NOT_PENDING
    tx.append(session, resolution)
    for change in filter(None, changes):
        change(tx, session)
    return Acceptance(True)
