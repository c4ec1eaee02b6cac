"""Run folders and exported files."""
