"""Other tools' files in, a site out."""
