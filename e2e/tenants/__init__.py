"""Several tenants on one node."""
