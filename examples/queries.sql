-- Statements for `sweep`, on the database that shop.sql makes. Each spends its time differently.

-- A scan.
SELECT count(*), sum(cents) FROM orders;

-- Matching text.
SELECT count(*) FROM orders WHERE note LIKE '%ff; gate 3%';

-- A join, which looks up a row for each order.
SELECT city, sum(cents) AS total
FROM orders JOIN customers ON customers.id = orders.customer
GROUP BY city ORDER BY total DESC LIMIT 3;

-- A sort.
SELECT note FROM orders ORDER BY cents, note LIMIT 1 OFFSET 200000;
