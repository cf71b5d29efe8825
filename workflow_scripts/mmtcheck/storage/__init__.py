"""Files, tables, journals and versioned records."""
