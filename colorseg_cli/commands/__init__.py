"""The command line. Commands parse and report; each imports its batch only when it runs, so `--help` is quick."""
