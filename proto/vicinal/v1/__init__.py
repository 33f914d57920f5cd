"""The generated messages and stubs of the vicinal.v1 API."""
