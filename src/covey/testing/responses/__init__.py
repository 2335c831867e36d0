"""OpenAI Responses, in its stateless form."""
