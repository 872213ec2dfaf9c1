"""Map and reduce over shards: the only package that knows where work runs."""

from aftertaste.shards.base import Shards
from aftertaste.shards.local import LocalShards
from aftertaste.shards.threads import fitting, map_ranges, parallel, thread_count, use_threads

__all__ = [
    "LocalShards",
    "Shards",
    "fitting",
    "map_ranges",
    "parallel",
    "thread_count",
    "use_threads",
]
