"""Pure logic. These tests start no server."""
