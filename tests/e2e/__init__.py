"""What a user runs: the command, the dashboard in a browser, the embedded stack, the deployment files."""
