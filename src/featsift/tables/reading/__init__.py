"""Files to tables: `training` reads the first, and `new_rows` reads later ones by its `spec`."""
