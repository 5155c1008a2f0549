"""`reelcap features`: sees or frees what the feature store holds."""

from typing import Any

from infra.stores.feature_catalog import FeatureCatalog


def list_features() -> list[dict[str, Any]]:
    return FeatureCatalog().summary()


def remove_features(name: str) -> dict[str, Any]:
    return {"removed": name, "bytes": FeatureCatalog().remove(name)}
