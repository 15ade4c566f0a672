"""The operators that a backend can be asked for, behind one protocol."""
