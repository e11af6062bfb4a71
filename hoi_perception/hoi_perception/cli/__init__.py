"""The `hoi` command. Subcommands import their libraries when they run, so that each starts quickly."""
