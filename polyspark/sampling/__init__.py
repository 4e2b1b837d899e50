"""From corpora to exact counts and per-verb context shards. Nothing here imports torch or Ray."""
