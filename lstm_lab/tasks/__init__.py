"""From a user's own file to a model in use. Each function here is also a command of the same name."""
