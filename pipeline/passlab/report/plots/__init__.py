"""The report's matplotlib figures. Each function returns a Plot, or nothing if it has no data."""
