"""The user's corrections of a run: checking them, logging them, and publishing their result at once."""
