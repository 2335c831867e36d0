"""Reading, searching, changing and saving files. `files` is what the tools are given."""
