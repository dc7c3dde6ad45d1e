"""The `skm` command. Read `cli`, `plan`, `commands`, `runner` and `notebook`, in that order."""
