-- Makes the database for queries.sql, of about 15 MB:  sqlite3 shop.db < examples/shop.sql
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER, note TEXT);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
INSERT INTO customers SELECT i, 'customer ' || i, 'city ' || (i * 7 % 300) FROM n;

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
INSERT INTO orders
SELECT i, 1 + i * 7919 % 20000, i * 104729 % 50000, printf('parcel %x; gate %d', i * 31, i % 9) FROM n;
