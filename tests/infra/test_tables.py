import csv
import json

import pyarrow.parquet as pq

from components.io.tables import write_table

COLUMNS = dict.fromkeys(("video", "caption", "error"), str)
ROWS = [{"video": "=007.mp4", "caption": 'un "été", 日'}, {"video": "b.mp4", "error": "broken"}]


def test_each_format_reads_back_and_csv_holds_no_formula(tmp_path):
    for name in ("t.jsonl", "t.parquet", "t.csv"):
        write_table(ROWS, COLUMNS, tmp_path / name)
    assert [json.loads(line) for line in (tmp_path / "t.jsonl").read_text().splitlines()] == ROWS
    assert pq.read_table(tmp_path / "t.parquet").to_pylist()[0] == ROWS[0] | {"error": None}
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[1:] == [["'=007.mp4", 'un "été", 日', ""], ["b.mp4", "", "broken"]]


def test_a_negative_number_stays_a_number_in_csv(tmp_path):
    write_table(
        [{"gap": -0.5, "note": "-0.5 + x"}], {"gap": float, "note": str}, tmp_path / "t.csv"
    )
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "-0.5,'-0.5 + x"
