"""Finds the cause in the pages of stack traces by which Spark and Ray report a worker's failure."""


def cause_in(report: str) -> str:
    """Return the last unindented line that names an error, or else the first unindented line."""
    lines = [line for line in report.splitlines() if line[:1].strip()] or ["no cause was given"]
    return next((line for line in reversed(lines) if "Error" in line or "Exception" in line), lines[0])
