-- Every script starts with these tables.

CREATE TABLE l (id int NOT NULL, k int, v text);
INSERT INTO l VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, NULL), (4, NULL, 'd'), (5, 4, 'a'), (6, NULL, NULL);

CREATE TABLE r (id int NOT NULL, k bigint, w numeric(6,2));
INSERT INTO r VALUES (1, 1, 1.50), (2, 2, NULL), (3, 2, -7.25), (4, NULL, 100), (5, 3, 0);

CREATE TABLE nothing (id int, k int, v text);

CREATE TABLE kinds (
    id int, b boolean, i2 smallint, i4 integer, i8 bigint, f4 real, f8 double precision,
    n numeric, n5 numeric(5,2), n30 numeric(30,10), t text, vc varchar(5), c char(4), bc bpchar, bin bytea,
    d date, tm time, ts timestamp, tz timestamptz, iv interval, u uuid
);
INSERT INTO kinds VALUES
    (1, true, 1, 1, 1, 1.5, 1.5, 1.0, 1.00, 1, 'ab', 'ab', 'ab', 'ab ', '\x01',
     '2024-02-29', '12:30', '2024-02-29 00:00', '2024-02-29 00:00+00', '1 day', '00000000-0000-0000-0000-000000000001'),
    (2, false, -32768, 2147483647, 9223372036854775807, 0.1, 0.1, 123456789012345678901234567890123456789012.5, -999.99,
     12345678901234567890.0123456789, 'ab ', 'ab ', 'abcd', 'b', '\x',
     '1999-12-31', '00:00:00.5', '2024-02-29 12:00:00.25', '1970-01-01 00:00+05:30', '24 hours', 'ffffffff-0000-0000-0000-000000000000'),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (4, true, 0, -5, -5, 'NaN', '-0', 1.000, 0.05, -0.0000000001, '', 'é', '', 'ab', '\xff00',
     '2024-03-01', '23:59:59', '2024-03-01', '2024-03-01 01:00+00', '-1 year 2 mons 3 days 04:05:06', '80000000-0000-0000-0000-000000000000');
