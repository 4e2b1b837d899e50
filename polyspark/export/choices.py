"""What can be exported. The command line lists these, so nothing heavy is imported here."""

from enum import StrEnum


class Table(StrEnum):
    SENSES = "senses"
    CLASSES = "classes"
    CONCORDANCES = "concordances"


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    WORD2VEC = "word2vec"
    WORD2VEC_BINARY = "word2vec-binary"
