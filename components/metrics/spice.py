"""SPICE (Anderson et al., 2016), run by pycocoevalcap. It needs Java and Stanford CoreNLP."""

import shutil
import subprocess
from collections.abc import Sequence

import numpy as np

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.metrics.coco_files import coco_file
from components.metrics.ngrams import Reals, Sentence

with lazy_imports():
    from pycocoevalcap.spice.spice import Spice


_CORENLP = ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar")


def require_spice() -> None:
    """pycocoevalcap would otherwise start a download of CoreNLP, unasked."""
    folder, lacking = coco_file("spice/lib"), []
    if not shutil.which("java"):
        lacking.append("`java` on the PATH (install Java 8)")
    if jars := [name for name in _CORENLP if not (folder / name).exists()]:
        how = "python -m pycocoevalcap.spice.get_stanford_models"
        lacking.append(f"{' and '.join(jars)} in {folder} (download them with `{how}`)")
    if lacking:
        raise InputError(f"SPICE needs {', and '.join(lacking)}.")


def spice(sentences: Sequence[Sentence], by_clip: Sequence[Sequence[Sentence]]) -> Reals:
    """Returns each clip's F-score."""
    require_spice()
    references = {n: [" ".join(words) for words in clip] for n, clip in enumerate(by_clip)}
    captions = {n: [" ".join(words)] for n, words in enumerate(sentences)}
    try:
        _, details = Spice().compute_score(references, captions)
    except (subprocess.CalledProcessError, OSError) as error:
        raise InputError(f"SPICE failed ({error}). It is known to work on Java 8.") from None
    return np.array([clip["All"]["f"] for clip in details])
