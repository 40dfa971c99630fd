"""The `crnn` command: one thin module a subcommand."""
