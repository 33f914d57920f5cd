"""Exact search: filter cheaply, answer by the definition.

    index ─┬─ scan:  filters ──► candidates ──► definition ──► nearest
           └─ tree:  boxes ───────────────────► definition ──► nearest

A filter or a box only chooses which rows get measured, through a bound that is proved beside it,
and rejects a row only when the bound is strictly past the worst neighbor. Every path therefore
returns the same bits.

A row has a *position*, its place in stored order, which settles ties; and a *slot*, its place in
memory, which `layout` chooses for speed. Identical rows share a slot.
"""
