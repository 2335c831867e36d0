"""The text of an answer, which takes several replies when it is cut at the output limit."""

from covey.protocol import events as ev
from covey.store.transaction import Transaction


def whole_text(tx: Transaction, session_id: str, reply: ev.Event, after: int) -> str:
    """The text of a reply, after that of the cut replies since `after` which it continues."""
    texts = [reply.expect(ev.AssistantMessage).text]
    while earlier := tx.log.last(session_id, ev.AssistantMessage, after, reply.seq):
        message = earlier.expect(ev.AssistantMessage)
        was_cut = message.stop == "length" and not message.calls
        if not was_cut or tx.log.last(session_id, ev.UserMessage, earlier.seq, reply.seq):
            break
        texts.append(message.text)
        reply = earlier
    return "".join(reversed(texts))
