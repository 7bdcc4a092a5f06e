-- Each seat's last food and health, and its score.
SELECT episode, name AS seat, food, health, survived, score FROM bare.fortunes
