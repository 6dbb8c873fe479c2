"""What `replay --report` and `stages` show of a recording: its scores, pictures and page."""
