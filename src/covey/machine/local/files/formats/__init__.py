"""Notebooks, PDFs and web pages, as the model reads them."""
