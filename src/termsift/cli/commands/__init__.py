"""The commands. Each turns its arguments into calls of the public functions, and shows the result."""
