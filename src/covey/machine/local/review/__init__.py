"""The review of changed files: from checkpoints or from git, with reverts."""
