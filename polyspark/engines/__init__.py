"""Engines spread plain functions over cores or a cluster. They hold no logic of any stage."""
