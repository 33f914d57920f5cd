"""Models whose rows are spread over Ray actors.

    model ──► rows ──► crew ══ Ray ══► shard (one actor each)

A `ShardedModel` is a `LocalModel` whose segments are elsewhere, so checks, blocks, votes and the planning
of writes are the engine's own. A row's sequence number is its position, and modulo the number of shards
it says which shard has the row. Only the front reads and writes the store. `crew` alone imports Ray.
"""
