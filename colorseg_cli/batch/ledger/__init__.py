"""What each result in an output folder was made from, and the one way to bring the folder up to date."""
