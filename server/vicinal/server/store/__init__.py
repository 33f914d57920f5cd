"""The durable store. Each model's name has a numbered log of immutable, checksummed objects.

`objects` is what a place must offer, as `directory` and `bucket` do. `encoding` makes an object's bytes,
and `folder` its key. `manifest` says what the entries mean, `log` commits and follows them, and `tidying`
keeps the log short. docs/store.md describes the format.
"""
