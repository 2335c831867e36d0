"""The files and processes of the machine that this process runs on."""
