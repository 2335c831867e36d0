"""Shell commands: their output, and the jobs that they become."""
