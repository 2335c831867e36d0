"""What `covey demo` shows: a sample project, a scripted model, and sessions to look at.

Only the model is scripted. Each scene makes its sessions through the API, with the real tools.
"""

from covey.testing.demo.demo import Demo

__all__ = ["Demo"]
