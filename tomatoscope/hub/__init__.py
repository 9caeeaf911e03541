"""Cards, and repositories for the Hub."""
