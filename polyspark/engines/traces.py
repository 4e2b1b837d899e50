"""Spark and Ray report a worker's failure as pages of stack traces."""


def cause_in(report: str) -> str:
    """The last line that names an error, or else the first."""
    lines = [line for line in report.splitlines() if line[:1].strip()] or ["no cause was given"]
    return next((line for line in reversed(lines) if "Error" in line or "Exception" in line), lines[0])
