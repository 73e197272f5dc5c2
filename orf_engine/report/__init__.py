"""HTML reports with JSON beside them, and their figures."""
