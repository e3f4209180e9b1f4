"""What sites do to a crawler."""
