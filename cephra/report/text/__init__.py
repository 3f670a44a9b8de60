"""Views for the terminal, and as Markdown and CSV."""
