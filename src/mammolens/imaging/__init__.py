"""Reading, grey levels, the breast region, filters and reversible geometry."""
