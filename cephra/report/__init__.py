"""Plans and results, for people. Sections give blocks, and a renderer for each format shows those."""
