"""Networks of nodes, simulated in one process. They see arrays, never tables."""
