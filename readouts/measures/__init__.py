"""What is measured beside the events: answers to questions, judges' ratings, and users' labels."""
