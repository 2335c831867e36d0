"""Images of a folder's files, kept in the home, and putting them back."""
