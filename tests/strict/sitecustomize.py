"""Every Python process that the tests start runs this: a deprecation that we cause is an error."""

import gc
import warnings

gc.set_threshold(200_000)  # imports are much of the tests' time, and leave little garbage

_OURS = r"(reelcap|workflows|tuning|infra|components)(\.|$)"
for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module=_OURS)
