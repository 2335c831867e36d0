"""OpenAI Chat Completions, and the dialects of the servers that copy it."""
