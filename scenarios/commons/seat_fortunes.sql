-- Each seat's last food and health.
SELECT episode, name AS seat, food, health, survived FROM bare.fortunes
