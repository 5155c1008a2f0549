"""The `retrieval-guided` method."""

from components.methods.retrieval_guided.config import RetrievalDecodeConfig, RetrievalGuidedConfig
from components.methods.retrieval_guided.corpus_making import CorpusMaker
from components.models.method import Method

METHOD = Method(
    f"{__name__}.model:RetrievalGuided", RetrievalGuidedConfig, RetrievalDecodeConfig, CorpusMaker()
)
