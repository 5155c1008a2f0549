"""Clips and captions by split, with pandas, and with no checks: MSRVTT_JSON"""

import json
import sys
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    whole = json.loads(Path(sys.argv[1]).read_text())
    rows = pd.DataFrame(whole["sentences"]).merge(pd.DataFrame(whole["videos"]), on="video_id")
    print(rows.groupby("split")["video_id"].agg(["nunique", "count"]))
