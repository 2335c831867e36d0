"""What a web search adds to the log, and how its result lists the sources."""

import re

from covey.protocol.content import Usage
from covey.protocol.events import Payload

WEB_SEARCH = "web_search"
SUMMARY_HEADING = "Summary:\n"

_SOURCE = re.compile(r"^\d+\. (.*)\n   (https?://\S+)$", re.MULTILINE)


class SearchCharged(Payload):
    """A provider has run a web search, in a request of its own."""

    TYPE = "search/charged"
    model: str
    usage: Usage
    """Its cost includes the provider's fee."""


def sources_in(result: str) -> list[tuple[str, str]]:
    """The title and the address of each source in a result of the tool.

    All other text from the web is quoted with `>`, so it cannot pass for a source.
    """
    return _SOURCE.findall(result)
