"""The distances. Every number that Vicinal returns comes from `definitions`."""
