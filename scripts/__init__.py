"""Tools for working on Covey. None of this is shipped in the wheel."""
