"""What each library computes where it has a known defect. An entry names its model with `instead`."""
