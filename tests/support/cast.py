"""Scripts for several sessions that share one model."""

import re
from collections import defaultdict, deque

from covey.testing import Calls, Say, call


class Cast:
    """Each session plays the role that its first message names with its last word.

    cast.role("lead", spawn("worker"), "waiting", "all done")
    cast.role("worker", Say("half", gate, " done"))
    """

    def __init__(self, model):
        self.requests = defaultdict(list)
        self._steps = defaultdict(deque)
        model.respond(self._respond)

    def role(self, name, *steps):
        self._steps[name].extend(steps)

    def forget(self, name):
        """Drop the steps that a role has left."""
        self._steps[name].clear()

    def heard(self, name):
        """The user-role messages in a role's latest request."""
        return self.requests[name][-1].user_texts

    def _respond(self, request):
        name = request.user_texts[0].split()[-1]
        self.requests[name].append(request)
        step = self._steps[name].popleft() if self._steps[name] else Say(f"{name} is done")
        return step(request) if callable(step) else step


def spawn(*roles, **options):
    return Calls(*(call("create_session", prompt=role, **options) for role in roles))


def sender_of(request):
    """The session that sent a request's first message."""
    return re.search(r"from session (\w+)", request.user_texts[0])[1]


def last_child(request):
    """The latest session that this one has created."""
    results = (message.text for message in request.messages if message.role == "tool")
    return re.findall(r'"sessionId":"(\w+)"', " ".join(results))[-1]
