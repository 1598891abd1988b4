"""Arguments, progress bars and exit status. A command calls the public functions, which load on first use."""
