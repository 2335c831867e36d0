"""What drafting a commit's or a pull request's text adds to the log."""

from covey.protocol.content import Usage
from covey.protocol.events import Payload


class DraftCharged(Payload):
    """A model has drafted a text for the person, in a request of its own."""

    TYPE = "draft/charged"
    model: str
    usage: Usage
