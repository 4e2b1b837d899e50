"""What a run tells its reader: in the terminal, and as report.html."""
