"""The one engine: options, the contract of a method, and the search that runs it."""
