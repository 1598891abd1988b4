"""Users' tables in and out. An opened table gives a `Dataset`."""
