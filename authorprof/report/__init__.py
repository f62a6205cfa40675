"""Results as self-contained web pages and plots, and the provenance that every result carries."""
