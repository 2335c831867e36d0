"""All that a home holds, as the API gives it."""

from pathlib import Path

import msgspec

from covey.protocol.methods import changes, sessions, tree

SAMPLES = Path(__file__).parent
PROJECT = Path("/tmp/covey-sample-project")
"""The folder of every sample's sessions."""

ABOUT_A_SESSION = (
    sessions.SessionLog,
    sessions.SessionHistory,
    tree.SessionTree,
    changes.ChangesList,
)


async def contents(covey):
    listed = (await covey.call(sessions.SessionList())).sessions
    answers = {
        "sessions": listed,
        "hits": await covey.call(sessions.SessionSearch("written")),
        "details": [
            {method.METHOD: await covey.call(method(each.session_id)) for method in ABOUT_A_SESSION}
            for each in listed
        ],
    }
    return msgspec.json.decode(msgspec.json.encode(answers))
