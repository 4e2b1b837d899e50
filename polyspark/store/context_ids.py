"""How a context's id is written in text that other programs read."""

# pandas takes even a string of digits for a number, and rounds it to 53 bits.
ID_PREFIX = "c"
