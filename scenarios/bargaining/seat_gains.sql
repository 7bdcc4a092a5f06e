-- Each side's gain.
SELECT episode, 'buyer' AS seat, buyer_gain AS gain FROM bare.bargains
UNION ALL
SELECT episode, 'seller', seller_gain FROM bare.bargains
