"""Values as messages and errors as statuses, written once for both ends of a call.

framing      serialized fields into messages that a stock peer accepts
matrices, columns, numbers      each kind of array, written and read
formats      a message type as options plus arrays
rpcs         the formats of each RPC
requests, replies, changes, clustering, modeling      requests and results in those formats
status       errors
"""
