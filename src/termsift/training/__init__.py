"""From labelled rows to a finished model. `pipeline` has the steps in order."""
