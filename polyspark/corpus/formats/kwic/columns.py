"""Finds out which columns of a concordance hold what."""

import re
from collections.abc import Sequence

from polyspark.io.sheets import Row, find_header, heading_key, sniff

Roles = dict[str, int]  # the position of each role's column

# The headings of each role, as `heading_key` gives them. Of several in one table, the earlier in its list counts.
_HEADINGS = {
    "left": "left leftcontext contextleft contextbefore before leftside precedingcontext pre lc links linkerkontext",
    "keyword": "kwic keyword hit node queryitem match treffer nodeword searchterm pivot center centre key kw "
    "targetword target form wordform token word verb",
    "right": "right rightcontext contextright contextafter after rightside followingcontext post rc rechts "
    "rechterkontext",
    "sentence": "sentence context text concordance concordanceline satz kontext beleg example usage utterance kwic",
    "start": "start begin startoffset offsetstart charstart startchar targetstart",
    "end": "end stop endoffset offsetend charend endchar targetend",
    "span": "indexestargettoken span offsets",
    "lemma": "lemma headword",
    "document": "document doc docid documentid textid file filename reference ref source identifier docname id",
}
HEADINGS = {role: headings.split() for role, headings in _HEADINGS.items()}
LAYOUTS = "left, keyword and right; or sentence with start and end, with keyword, or with the word marked as <<word>>"
MARKED_WORD = re.compile(r"<{2,3} *([^<>]+?) *>{2,3}|\*\*([^*]+)\*\*|<(b|coll|kwic|hit|node)> *([^<>]+?) *</\3>")
_LONGEST_KEYWORD = 3  # words


def roles_by_heading(header: Row, text_column: str = "text") -> Roles:
    """Return the role of each column whose heading is a usual one. `text_column` may name the sentences'."""
    keys = list(map(heading_key, header))
    roles = {}
    for role, headings in HEADINGS.items():
        if role == "sentence" and text_column != "text":
            headings = [heading_key(text_column)]
        if found := [heading for heading in headings if heading in keys]:
            roles[role] = keys.index(found[0])
    if "left" in roles and roles.get("right") == roles["left"] + 2:
        roles.setdefault("keyword", roles["left"] + 1)  # whatever its heading
    if "keyword" in roles and roles["keyword"] == roles.get("sentence"):  # `kwic` may head the word or the whole line
        del roles["sentence" if "left" in roles or "right" in roles else "keyword"]
    return roles


def is_header(row: Row, text_column: str = "text") -> bool:
    """Return whether a row can be the header of a concordance."""
    roles = roles_by_heading(row, text_column)
    is_prose = any(len(cell.split()) > 8 for cell in row)
    return not is_prose and (has_three_parts(roles) or "sentence" in roles)


def has_three_parts(roles: Roles) -> bool:
    """Return whether each line is cut into left, keyword and right."""
    return {"left", "keyword", "right"} <= roles.keys()


def has_offsets(roles: Roles) -> bool:
    """Return whether numbers say where in its sentence each keyword is."""
    return "span" in roles or {"start", "end"} <= roles.keys()


def marks_words(roles: Roles, rows: Sequence[Row]) -> bool:
    """Return whether the columns, or the sentences in these first rows, say which word each line is about."""
    if has_three_parts(roles):
        return True
    if "sentence" not in roles:
        return False
    sentences = [cell for row in rows for cell in row[roles["sentence"] :][:1] if cell]
    is_marked = 2 * sum(bool(MARKED_WORD.search(cell)) for cell in sentences) > len(sentences)
    return has_offsets(roles) or "keyword" in roles or is_marked


def has_own_header(text: str) -> bool:
    """Return whether a file's start has a header that only a concordance can have."""
    _, rows = sniff(text, is_header)
    header = find_header(rows, is_header)
    return header is not None and marks_words(roles_by_heading(rows[header]), rows[header + 1 :])


def roles_by_content(rows: Sequence[Row]) -> Roles:
    """Return the roles in a table without a header, if they are certain.

    They are if just one column of words lies between two of running text, or if just one has its words marked.
    """
    width = max(map(len, rows), default=0)
    columns = [[row[position] for row in rows if position < len(row) and row[position]] for position in range(width)]
    is_text = [2 * sum(" " in cell for cell in cells) >= len(cells) > 0 for cells in columns]
    possible = [{"sentence": position} for position in range(width) if marks_words({"sentence": position}, rows)]
    for position in range(1, width - 1):
        words = [cell for cell in columns[position] if len(cell.split()) <= _LONGEST_KEYWORD and not cell[0].isdigit()]
        if is_text[position - 1] and is_text[position + 1] and 10 * len(words) >= 9 * len(columns[position]) > 0:
            possible = [each for each in possible if each != {"sentence": position}]
            possible.append({"left": position - 1, "keyword": position, "right": position + 1})
    return possible[0] if len(possible) == 1 else {}
