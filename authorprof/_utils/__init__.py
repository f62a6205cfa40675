"""General-purpose helpers with no dependency on the author-profiling domain."""
