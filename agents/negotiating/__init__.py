"""Reading the room at a negotiation: what the `bayesian` bot and the adviser share."""
