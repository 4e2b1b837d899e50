"""The model `adaptive`: a sense is a group of uses that the same other words could stand for."""
