"""pycocoevalcap's four metrics: PREDICTIONS_JSON MSRVTT_JSON"""

import json
import sys
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

Captions = dict[str, list[dict[str, str]]]


def read(predictions: str, annotations: str) -> tuple[Captions, Captions]:
    rows = json.loads(Path(predictions).read_text())["predictions"]
    captions = {f"video{row['image_id']}": [row] for row in rows}
    references: Captions = {clip: [] for clip in captions}
    for row in json.loads(Path(annotations).read_text())["sentences"]:
        references[row["video_id"]].append(row)
    return references, captions


if __name__ == "__main__":
    references, captions = map(PTBTokenizer().tokenize, read(*sys.argv[1:]))
    for metric in (Bleu(4), Meteor(), Rouge(), Cider()):
        print(metric.compute_score(references, captions)[0])
