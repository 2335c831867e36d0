"""The stated limits. Past one of them, Covey refuses at once with the code `limit`."""

REQUEST_BYTES = 32_000_000
PROMPT_BYTES = 1_000_000
GOAL_CHARACTERS = 10_000
JSON_DEPTH = 64
ATTACHMENTS = 20
INBOX_INPUTS = 1_000
