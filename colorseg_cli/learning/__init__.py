"""What the trained networks have in common."""
