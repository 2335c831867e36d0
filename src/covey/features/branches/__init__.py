"""Moving the head, forking and compacting on request."""
