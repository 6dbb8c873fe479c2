"""Is it worth it on this camera? Figures that need no truth; docs/report.md defines them."""
