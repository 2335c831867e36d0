"""What turns did to the files."""
