"""The HTTP servers and their pages. They need the `server` extra."""
