"""Planning a resize: choosing a path, and laying out everything that its loops will read."""
