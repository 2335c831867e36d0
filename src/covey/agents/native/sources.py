"""Where the address of a `fetch` came from. One that the model was given can carry no secret."""

import re
from collections.abc import Sequence

import msgspec

from covey.machine.needs import UrlSource
from covey.protocol.content import ToolCall
from covey.protocol.events import AssistantMessage, Entry, ToolResult, UserMessage
from covey.protocol.web_search import SUMMARY_HEADING, WEB_SEARCH, sources_in

_WEB_SEARCH = re.compile(
    r"web.?search|search.?web|(brave|tavily|exa|duckduckgo|ddg|searx|google|bing|kagi).*search",
    re.IGNORECASE,
)


class _Fetch(msgspec.Struct):
    url: str


def source_of(call: ToolCall, branch: Sequence[Entry]) -> UrlSource:
    if call.name != "fetch" or not (mention := _mention(call)):
        return "model"
    source: UrlSource = "model"
    is_own = False  # A search may repeat its query.
    for entry in branch:
        match entry:
            # Covey's own notes are injected, and may quote the model, as that of a job's end does.
            case UserMessage(sender=None, delivery="queue" | "steer") if mention.search(entry.text):
                return "person"
            case AssistantMessage():
                calls = (each for each in entry.blocks if isinstance(each, ToolCall))
                searches = (each for each in calls if _WEB_SEARCH.search(each.name))
                is_own = is_own or any(mention.search(each.arguments) for each in searches)
            case ToolResult() if not is_own and _WEB_SEARCH.search(entry.name):
                source = "search" if mention.search(_found_by(entry)) else source
    return source


def _found_by(search: ToolResult) -> str:
    """A provider's search comes with a summary, in which the query can dictate any address."""
    if search.name != WEB_SEARCH:
        return search.text
    addresses = "\n".join(url for _, url in sources_in(search.text))
    # An extension's tool of this name has a format of its own.
    return addresses or search.text.partition(SUMMARY_HEADING)[0]


def _mention(call: ToolCall) -> re.Pattern[str] | None:
    """Matches the whole address, with or without its scheme and a fragment."""
    try:
        url = msgspec.json.decode(call.arguments, type=_Fetch).url
    except (msgspec.DecodeError, RecursionError):
        return None
    rest = url.strip().partition("#")[0].partition("://")[2]
    # Without its scheme, a word such as `setup.py` is more likely the name of a file.
    start = r"(?:https?://)" + "?" * ("/" in rest.rstrip("/") or rest.startswith("www."))
    end = r"/?(?![\w/%=&@~+-]|[.:?][\w/])"
    return re.compile(rf"(?<![\w./@-]){start}{re.escape(rest.rstrip('/'))}{end}") if rest else None
