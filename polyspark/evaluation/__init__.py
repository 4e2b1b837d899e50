"""The reduce step: all senses into classes, and those scored against gold classes."""
