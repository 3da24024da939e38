"""Learning from a person's answers: what to believe, what to ask, and a head that obeys."""
