"""Public data sets by name: where they come from, and their parsed copies."""
