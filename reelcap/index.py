"""A folder of videos, kept ready for searching."""

from collections.abc import Iterable

from components.base.lazy import lazy_imports
from components.io.locations import location
from reelcap.calling import AnyPath, Settings, call, overrides_in, plain

with lazy_imports():
    from reelcap import results
    from workflows.commands.search import open_search, require_queries


class Index:
    """The videos that a folder held when it was loaded, with the network that reads queries."""

    def __init__(
        self,
        videos: AnyPath,
        *,
        scenes: bool = False,
        features: AnyPath | None = None,
        settings: Settings | None = None,
        home: AnyPath | None = None,
    ) -> None:
        with call(home):
            self._search = open_search(
                location(videos), scenes, plain(features), overrides_in(settings)
            )

    def search(self, queries: str | Iterable[str], top: int = 10) -> "results.Search":
        """Returns the `top` videos or scenes for each query, the best first."""
        require_queries(several := [queries] if isinstance(queries, str) else list(queries), top)
        return results.Search(self._search.find(several, top))
