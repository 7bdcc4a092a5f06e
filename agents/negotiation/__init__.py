"""What only negotiation uses: its bots, their model of the opponents, and the adviser."""
