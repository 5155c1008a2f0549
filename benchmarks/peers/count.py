"""Clips and captions by split, with pandas and no checks: TABLE, or MSR-VTT's JSON"""

import json
import sys
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    if (path := Path(sys.argv[1])).suffix == ".json":
        whole = json.loads(path.read_text())
        rows = pd.DataFrame(whole["sentences"]).merge(pd.DataFrame(whole["videos"]), on="video_id")
    elif path.suffix == ".jsonl":
        rows = pd.read_json(path, lines=True)
    else:
        rows = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    splits = rows["split"] if "split" in rows else pd.Series("all", rows.index)
    print(rows.groupby(splits)["video_id"].agg(["nunique", "count"]))
