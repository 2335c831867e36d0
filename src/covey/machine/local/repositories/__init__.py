"""A person's own use of git in a session's folder."""
