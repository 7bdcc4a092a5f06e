"""From cells to stored episodes: the launch, its schedule and workers, the journal, the store and forks."""
