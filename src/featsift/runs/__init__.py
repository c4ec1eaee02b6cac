"""Studies, their run folders, and what comes out of them."""
