"""The audit: what costs a cluster speed or safety, and needs no load to see. It opens no file."""
