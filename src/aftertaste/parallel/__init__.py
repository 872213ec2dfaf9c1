"""Map and reduce over shards: the only package that knows where work runs."""

from aftertaste.parallel.local import LocalShards
from aftertaste.parallel.shards import Shards
from aftertaste.parallel.threads import (
    limit_threads,
    map_ranges,
    parallel_map,
    thread_count,
    use_threads,
)

__all__ = [
    "LocalShards",
    "Shards",
    "limit_threads",
    "map_ranges",
    "parallel_map",
    "thread_count",
    "use_threads",
]
