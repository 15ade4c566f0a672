"""What a crash in native code was: the access, the buffer beside it, and the function."""
