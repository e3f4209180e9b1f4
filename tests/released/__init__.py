"""What releases have promised: the names that programs may use, and a database of each format."""
