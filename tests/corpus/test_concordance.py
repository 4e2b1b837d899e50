import csv
import gzip
import io
import zipfile

import openpyxl
import pytest

from polyspark import PolysparkError
from polyspark.store.garbage import collect_garbage

from running import counts_of, marked, sample

LINES = [("a1", "The ice", "cracked", ", and we ran", "1990"), ("b2", '"Go," he said, and', "cracks", "a nut", "2001")]
MARKED = ['"Go," he said, and [cracks] a nut', "The ice [cracked], and we ran"]
HEADER = ("Reference", "Left", "KWIC", "Right", "Year")


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def as_xlsx(rows):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Notes on the other sheet"])
    sheet = workbook.create_sheet("lines")
    for row in rows:
        sheet.append([int(cell) if cell.isdigit() else cell for cell in row])
    workbook.save(content)
    return content.getvalue()


def read(tmp_path, content, words=("crack",), name="c.csv", **changes):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return sample(tmp_path / "run", tmp_path / name, "concordance", targets={"words": list(words)}, **changes)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", as_csv([HEADER, *LINES])),
        ("c.csv", "\ufeffsep=;\n" + as_csv([["corpus", "mine"], [], HEADER, LINES[0], [""] * 5, LINES[1]], ";")),
        ("c.csv.gz", gzip.compress(as_csv([HEADER, *LINES]).encode())),
        ("c.tsv", as_csv([HEADER, *LINES], "\t")),
        ("c.txt", "\n".join(map("\t".join, [("File", "LEFT CONTEXT", "Hit", "Right context ", "Year"), *LINES]))),
        (
            "c.txt",
            "\n".join(map("\t".join, [("Text ID", "Context before", "Query item", "Context after", "Year"), *LINES])),
        ),
        ("c.xlsx", as_xlsx([["My search"], [], *(("", *row) for row in (HEADER, *LINES))])),
    ],
    ids=["csv", "german excel", "compressed", "quoted tabs", "antconc", "cqpweb", "xlsx"],
)
def test_the_same_lines_however_they_were_saved(tmp_path, name, content):
    stored = read(tmp_path, content, name=name)
    assert marked(stored) == MARKED
    collect_garbage(stored.folder, dry_run=False)
    rows = stored.contexts().select(["context_id", "document"]).join(stored.metadata("crack"), "context_id")
    assert sorted((row["document"], row["Year"]) for row in rows.to_pylist()) == [("a1", "1990"), ("b2", "2001")]


@pytest.mark.parametrize(
    ("content", "corpus"),
    [
        ("sentence,start,end\n🙂 The ice cracked today,10.0,17\n", {}),
        ("context\tindexes_target_token\tlemma\n🙂 The ice cracked today\t10:17\tcrack_vb\n", {}),
        ("Body;Keyword\n🙂 The  ice cracked today;Cracked\n", {"text_column": "body"}),
        ("Concordance line\n🙂 The ice <<< cracked >>> today\n", {}),
        ("1\t🙂 The ice\tcracked\ttoday then\n".replace(" then", " <s>"), {}),
        ("left,node,right\n🙂 The_DT,ice_NN cracked_VVD,today_RB\n", {}),
        ('KWIC, Right, Left\ncracked, today, "🙂 The ice"\n', {}),
        ("start,end,text\n1.1E+01,18, 🙂 The ice cracked today\n11,18,\n", {}),
        ("today,🙂 The ice,cracked\n", {"columns": ["right", "left", "keyword"]}),
    ],
)
def test_other_layouts(tmp_path, content, corpus):
    assert marked(read(tmp_path, content, corpus=corpus)) == ["🙂 The ice [cracked] today"]


def test_offsets_may_take_in_punctuation(tmp_path):
    assert marked(read(tmp_path, "text\tstart\tend\nIt „cracked“.\t3\t13\n")) == ["It „[cracked]“."]


@pytest.mark.parametrize(("before", "start"), [("Zoe\u0308 ", 5), ("Zoe\u0308 ", 4), ("Zoë\r\n", 5)])
def test_offsets_hold_whatever_the_accents_and_line_breaks(tmp_path, before, start):
    text = as_csv([("text", "start", "end"), (f"{before}cracked it", start, start + 7)])
    assert marked(read(tmp_path, text)) == ["Zoë [cracked] it"]


def test_quotes_in_a_concordancers_tabs_are_text(tmp_path):
    text = 'left\tnode\tright\n"It\tcracked\tat last."\nWe\tcracked\tit\n'
    assert marked(read(tmp_path, text)) == ['"It [cracked] at last."', "We [cracked] it"]


def lines(*texts):
    return as_csv([("left", "keyword", "right"), *(text.split("|") for text in texts)])


def test_keywords_find_their_targets_without_a_tagger(tmp_path):
    text = lines("It|rose|up", "We are|building|it", "She|has zorbed|off", "I was|hoping|so", "No||word")
    stored = read(tmp_path, text, ["rise", "build", "zorb", "hop"])
    assert marked(stored) == ["It [rose] up", "She has [zorbed] off", "We are [building] it"]
    assert {what: (tally.count, tally.example) for what, tally in stored.sample.skipped.root.items()} == {
        "concordance rows whose keyword is no form of a target": (1, "c.csv, row 5: 'hoping'"),
        "concordance rows without a keyword": (1, "c.csv, row 6"),
    }
    assert counts_of(sample(tmp_path / "run", tmp_path / "c.csv", "concordance", targets={"words": ["rose"]})) == {
        "rose": 1
    }


def test_particles(tmp_path):
    english = lines("I|gave up|hope", "I|gave|it up.", "I|gave|a talk up north")
    assert counts_of(read(tmp_path, english, ["give", "give up"])) == {"give": 1, "give up": 2}
    german = lines("Es|fängt|bald an.", "Es hat|angefangen|.", "Er|fängt|Fische an der Mole.")
    stored = read(tmp_path, german, ["anfangen", "fangen"], language="de")
    assert counts_of(stored) == {"anfangen": 2, "fangen": 1}
    assert set(stored.contexts("anfangen")["particle_start"].to_pylist()) == {14, None}


def workbook_with(sheet_xml):
    source, content = zipfile.ZipFile(io.BytesIO(as_xlsx([HEADER]))), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in source.namelist():
            archive.writestr(name, sheet_xml if name.endswith("sheet2.xml") else source.read(name))
    return content.getvalue()


def sparse_sheet():
    rows = "".join(f'<row r="{n}"><c r="XFD{n}"><v>1</v></c></row>' for n in range(1, 1000))
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    return f'<worksheet xmlns="{namespace}"><sheetData>{rows}</sheetData></worksheet>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "sentence,start,end\n🙂 It cracked.,6,13\n", "row 2: 6:13 is 'racked.'.*UTF-16"),
        ("c.csv", "sentence,start,end\nIt cracked.,3,\n", "row 2: its offsets.*not two whole numbers"),
        ("c.csv", "sentence,keyword\nIt cracked and cracked.,cracked\n", "row 2: .*stands 2 times"),
        ("c.csv", "sentence,year\nIt cracked.,1990\n", "no column says which word.*format: text"),
        ("c.csv", "a,b\nIt cracked.,1990\n", r"cannot be told.*columns: \[document"),
        ("c.csv", "left,kwic,right\nOh, it,cracked,today\n", "row 2 has more cells than the header"),
        ("c.csv", 'left,kwic,right\n"Oh it,cracked,today\n', "line 2 is no valid CSV"),
        ("c.csv", lines("We|found|it"), "row 2: 'found' is a form of several targets: find, found"),
        ("c.xls", "anything", "save this workbook as XLSX"),
        ("c.xlsx", as_xlsx([HEADER, *LINES])[:-100], "cut off, has a password, or is no XLSX"),
        ("c.xlsx", lambda: workbook_with(b" " * (65 << 20)), "larger than the limit of 64 MB"),
        ("c.xlsx", lambda: workbook_with(b"<a>" * 5000), "nested deeper than the limit of 1,000"),
        ("c.xlsx", lambda: workbook_with(sparse_sheet()), "more cells than the limit"),
        ("c.csv.gz", lambda: gzip.compress(b"a b,cracked,c d\n" * (5 << 20), 1), "larger than the limit of 64 MB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_tables_are_named(tmp_path, name, content, message):
    with pytest.raises(PolysparkError, match=f"{name}: .*{message}"):
        read(tmp_path, content() if callable(content) else content, ["crack", "find", "found"], name)
