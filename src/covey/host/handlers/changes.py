"""What a session did to the files, and putting them back."""
