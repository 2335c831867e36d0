"""Telling a secret from other text, and masking it. The host and the machine both do that."""
