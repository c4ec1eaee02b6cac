"""What held-out rows say about a selection."""
