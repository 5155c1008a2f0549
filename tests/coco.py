"""pycocoevalcap's own tools, as the judge of ours. Its tokenizer and METEOR need Java."""

import shutil

import pytest
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="the judge needs Java")


def java_tokens(sentences):
    found = PTBTokenizer().tokenize({n: [{"caption": text}] for n, text in enumerate(sentences)})
    return [found[number][0].split() for number in range(len(sentences))]
