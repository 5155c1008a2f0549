"""Every Python process that the tests start runs this: a deprecation that we cause is an error."""

import warnings

_OURS = r"(reelcap|workflows|tuning|infra|components)(\.|$)"
for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module=_OURS)
