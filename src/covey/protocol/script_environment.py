"""The variables through which a host tells a script where it stands."""

URL = "COVEY_URL"
TOKEN = "COVEY_TOKEN"
SESSION = "COVEY_SESSION"
ATTACHED = "COVEY_ATTACHED"

SOCKET_SCHEME = "unix:"
