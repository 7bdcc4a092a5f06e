// The terms are plain HTML, and their links go through the player.
