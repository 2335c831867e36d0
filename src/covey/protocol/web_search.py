"""What a web search adds to the log, and how its result lists the sources."""

import re

from covey.protocol.content import Usage
from covey.protocol.events import Payload

WEB_SEARCH = "web_search"

_ADDRESS_LINE = re.compile(r"^   (https?://\S+)$", re.MULTILINE)


class SearchCharged(Payload):
    """A provider has run a web search, in a request of its own."""

    TYPE = "search/charged"
    model: str
    usage: Usage
    """Its cost includes the provider's fee."""


def addresses_in(result: str) -> list[str]:
    """The sources in a result of the tool. Each has a line of its own, which no other text has."""
    return _ADDRESS_LINE.findall(result)
