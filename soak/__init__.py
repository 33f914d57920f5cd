"""Mixed load against one real server, which must answer rightly and not grow. Linux only.

`rounds` runs the `load`, and `server` and `growth` judge the server at rest. Each action in `reads`,
`writes`, `groups` and `trouble` checks its own answer, most against the `ledger` of what was written.
"""
