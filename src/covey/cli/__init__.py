"""The command line. It prints, and nothing below it does."""
