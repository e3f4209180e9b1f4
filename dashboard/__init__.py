"""What people watch a crawl through."""
