"""Other tools' files in, and a plan out as files."""
