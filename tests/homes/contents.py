"""All that a home holds, as the API gives it."""

from pathlib import Path

import msgspec

from covey.protocol.methods import changes, sessions, tree

SAMPLES = Path(__file__).parent
PROJECT = Path("/tmp/covey-sample-project")
"""The folder of the sessions in `schema-N.tar.gz`."""
REPOSITORY = Path("/tmp/covey-sample-repository")
"""The folder of the sessions in `killed-N.tar.gz`, which holds its files."""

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


def as_far_as(expected, found):
    """`found` without the fields that were added after `expected` was written."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: as_far_as(expected[key], found[key]) for key in expected.keys() & found.keys()}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(as_far_as, expected, found))
    return found
