"""Tables, options, results and errors: the vocabulary that the engine and the client share."""
