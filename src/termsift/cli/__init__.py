"""Arguments, progress bars and exit status. Commands import their jobs late, so that `--help` is quick."""
