"""A corpus that can be searched, and its two files."""

import functools
import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from components.base.digest import digest
from components.base.lazy import lazy_imports
from components.data.clips import bare_name
from components.data.feature_set import Stream
from components.extractors.weights import pinned_stream
from components.io.files import damaged, read_record, write_record
from components.io.locations import Location
from components.io.transfer import written_atomically
from components.methods.retrieval_guided.corpus_index import MOST_MATCHES, on_best_device
from components.methods.retrieval_guided.sentence_encoder import SentenceEncoder
from components.models.explanation import Match

with lazy_imports():
    import faiss


FORMAT_VERSION = 1
_SENTENCES, _INDEX = "corpus.json", "corpus.faiss"
_MOST_SENTENCES_FOR_WORDING = 8192
_REMEDY = "Copy the model folder again, or delete the folder if it is under corpora/."


_FILLER = Match("", -math.inf)


@dataclass(eq=False)
class Corpus:
    sentences: list[str]
    owners: dict[str, list[int]]  # for each training clip: which sentences are its own captions
    network: Stream
    index: Any

    def nearest(self, queries: Sequence[str], clip_ids: Sequence[str], k: int) -> list[list[Match]]:
        """Returns the k nearest matches to each clip's query that aren't that clip's captions.

        Where the corpus has too few, the rest are empty, with a weight of −∞.
        """
        barred = [
            set(self.owners.get(id_) or self._by_name.get(bare_name(id_), [])) for id_ in clip_ids
        ]
        queries = [query or "." for query in queries]  # some networks fail on a text of no tokens
        places = {query: place for place, query in enumerate(dict.fromkeys(queries))}
        vectors = _encoder(self.network).embed(list(places))[[places[query] for query in queries]]
        reach = min(k + max(map(len, barred)), MOST_MATCHES)
        cosines, numbers = (part.tolist() for part in self._searched.search(vectors, reach))
        found = []
        for row_cosines, row_numbers, barred_numbers in zip(cosines, numbers, barred, strict=True):
            pairs = zip(row_numbers, row_cosines, strict=True)
            matches = [
                Match(self.sentences[n], c) for n, c in pairs if n >= 0 and n not in barred_numbers
            ]
            found.append((matches + [_FILLER] * k)[:k])
        return found

    def wording(self) -> list[str]:
        """Returns an even sample of the sentences that aren't training captions.

        Every token that a model knows slows each step, and a large corpus has nearly all of them.
        """
        owned = {number for numbers in self.owners.values() for number in numbers}
        others = [text for number, text in enumerate(self.sentences) if number not in owned]
        return others[:: 1 + len(others) // _MOST_SENTENCES_FOR_WORDING]

    def save(self, folder: Location) -> None:
        index = faiss.serialize_index(self.index)
        with written_atomically(folder / _INDEX) as draft:
            draft.write_bytes(index.data)
        stored: dict[str, Any] = {"network": asdict(self.network), "sentences": self.sentences}
        stored |= {"owners": self.owners, "index_checksum": zlib.crc32(index.data)}
        # Last, since this file is what makes the folder a corpus.
        write_record(folder / _SENTENCES, FORMAT_VERSION, stored)

    @classmethod
    def load(cls, folder: Location) -> Self:
        stored = read_record(folder / _SENTENCES, range(1, FORMAT_VERSION + 1), _REMEDY)
        try:
            data = (folder / _INDEX).read_bytes()
            is_sound = stored.get("index_checksum") in (None, zlib.crc32(data))
            index = faiss.deserialize_index(np.frombuffer(data, np.uint8)) if is_sound else None
        except (OSError, RuntimeError):
            index = None
        if index is None or index.ntotal != len(stored["sentences"]):
            raise damaged(folder / _INDEX, _REMEDY)
        return cls(stored["sentences"], stored["owners"], Stream(**stored["network"]), index)

    @staticmethod
    def key(sentences: Sequence[Any], network: Stream) -> str:
        return digest([*sentences, network.identity(), FORMAT_VERSION])

    @staticmethod
    def is_in(folder: Location) -> bool:
        return (folder / _SENTENCES).exists()

    def __deepcopy__(self, _: Any) -> Self:
        return self  # copies of a model share it

    @functools.cached_property
    def _by_name(self) -> dict[str, list[int]]:
        """So that a training clip is also recognised as a raw video, if its name is its own."""
        uses = Counter(map(bare_name, self.owners))
        return {
            bare_name(id_): numbers
            for id_, numbers in self.owners.items()
            if uses[bare_name(id_)] == 1
        }

    @functools.cached_property
    def _searched(self) -> Any:
        return on_best_device(self.index)


@functools.lru_cache(maxsize=1)
def _encoder(network: Stream) -> SentenceEncoder:
    return SentenceEncoder(pinned_stream(network, text=True))
