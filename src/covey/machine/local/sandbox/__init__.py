"""The sandbox of commands: bubblewrap, and the view of the file system that it is given."""
