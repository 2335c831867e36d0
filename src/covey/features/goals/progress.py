"""What follows when a session with a goal runs out of work."""

from msgspec.structs import replace

from covey.host.inputs import deliver
from covey.protocol import events as ev
from covey.protocol.goals import Goal, GoalChanged, GoalChecked, GoalState
from covey.protocol.senders import Sender
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


def active_goal(session: SessionState) -> Goal | None:
    return session.goal if session.goal and session.goal.state == "active" else None


def end_goal(tx: Transaction, session: SessionState, state: GoalState, reason: str) -> None:
    if goal := active_goal(session):
        tx.append(session, GoalChanged(replace(goal, state=state, reason=reason)))


def revive_goal(tx: Transaction, session: SessionState) -> None:
    """A turn is about to be carried on. So is the goal, if that turn's failure ended it."""
    goal = session.goal
    if goal is None or goal.state not in ("failed", "limit"):
        return
    ended = tx.log.last(session.session_id, GoalChanged, 0, session.seq + 1)
    if ended and ended.time >= session.errand_since:
        tx.append(session, GoalChanged(replace(goal, state="active", reason="")))


def keep_at_it(tx: Transaction, session: SessionState) -> None:
    """An active goal always has a turn, an input or a reply on its way. Or else it ends."""
    goal = active_goal(session)
    if goal is None or session.stopped_by or session.needs_runner or session.is_waiting:
        return
    ended = tx.log.last(session.session_id, ev.TurnEnd, 0, session.seq + 1)
    end = ended.expect(ev.TurnEnd) if ended else None
    if end and end.outcome in ("failed", "limit"):
        state: GoalState = "limit" if end.outcome == "limit" else "failed"
        end_goal(tx, session, state, end.error.message if end.error else "")
    elif goal.turns >= goal.max_turns:
        why = f"It has had {goal.turns} turns (limits.max_goal_turns in config.toml)."
        end_goal(tx, session, "limit", why)
    else:
        text = _reminder(tx, session, goal)
        tx.append(session, GoalChanged(replace(goal, turns=goal.turns + 1)))
        deliver(tx, session, ev.Input("", "queue", text, sender=Sender("goal")))


def _reminder(tx: Transaction, session: SessionState, goal: Goal) -> str:
    text = f"The goal is not met yet. Keep working on it, or call end_goal.\nGoal: {goal.text}"
    session_id, after_all = session.session_id, session.seq + 1
    changed = tx.log.last(session_id, GoalChanged, 0, after_all)
    if changed and (event := tx.log.last(session_id, GoalChecked, changed.seq, after_all)):
        check = event.expect(GoalChecked)
        text += f"\nThe check `{check.command}` failed:\n{check.output}"
    return text
