"""What runs turns."""
