"""The second user of the neighbourhood: a number, with its whole distribution."""
