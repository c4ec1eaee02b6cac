"""The relevant columns, for a terminal and as a page."""
