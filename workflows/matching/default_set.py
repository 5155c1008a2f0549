"""Which frames are matched with texts when the user names no feature set."""

from collections.abc import Iterable

from components.base.progress import note
from components.data.feature_set import FeatureSet
from components.data.span import Footage
from components.extractors.weights import pinned
from infra.stores.feature_catalog import FeatureCatalog
from workflows.config.presets import load_feature_set

_EVEN, _KEYFRAMES = "siglip-even", "siglip"


def default_set(wanted: Iterable[Footage], computed: FeatureSet | None = None) -> FeatureSet:
    """Even frames match a little better, but keyframes serve where they are at hand.

    They are if the store has them for most of the clips, or if they are among those `computed`.
    """
    even, keyframes = (pinned(load_feature_set(name)) for name in (_EVEN, _KEYFRAMES))
    if computed and keyframes.key("image") in map(computed.key, computed.streams):
        return keyframes
    names = {str(footage.real()) for footage in wanted}

    def stored(features: FeatureSet) -> int:
        return len(names & {key.clip for key in FeatureCatalog().stream(features, "image").index()})

    if stored(keyframes) <= max(stored(even), len(names) / 2):
        return even
    note(f"The stored {_KEYFRAMES} features are used. {_EVEN} would match a little better.")
    return keyframes
