"""Files, URIs and small tables, on disk or in an object store."""
