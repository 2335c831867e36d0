"""Browsing and trusting folders."""
