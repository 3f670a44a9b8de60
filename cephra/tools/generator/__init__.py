"""cephra's own load tool, `cephra-load`, for S3 and for a file system's metadata. One process is one client."""
