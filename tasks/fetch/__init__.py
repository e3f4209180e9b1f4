"""The fetch stage: leases due URLs, and downloads them within each domain's rate limit."""
