"""The renderers, which turn blocks into terminal text, Markdown, HTML and PDF. They know nothing of runs."""
