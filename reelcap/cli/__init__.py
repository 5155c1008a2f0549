"""The command line: a thin layer over `reelcap.api`."""
