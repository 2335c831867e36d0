"""Noticing what commands do to a project's guarded files, and asking the person to accept it."""
