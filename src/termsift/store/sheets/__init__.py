"""Tables into a store, and the sheet of its labels out of it."""
