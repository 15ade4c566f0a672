"""When a fault shows: conditions that are proposed from the cases so far, and then tested on new ones."""
