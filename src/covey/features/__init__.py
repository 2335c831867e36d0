"""What Covey does beyond its kernel. No feature imports another."""
