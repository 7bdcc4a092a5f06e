"""Setting up a situation on purpose: commands, the cues that give them, and the cast who are not measured."""
