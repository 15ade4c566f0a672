"""Running a planned resize: the loops, and the threads that share them."""
