-- How much disk does it take?
SELECT rows, segments, round(bytes / 1e6, 1) AS megabytes FROM sys.tables WHERE table_name = 'events';

-- The whole table at a glance.
SELECT count(*) AS events, count(DISTINCT user_id) AS users, sum(amount) AS revenue FROM events;

-- Where does the money come from?
SELECT country, count(*) AS orders, sum(amount) AS revenue, round(avg(amount), 2) AS average_order
FROM events WHERE action = 'purchase'
GROUP BY country ORDER BY revenue DESC LIMIT 5;

-- Which devices lose their buyers?
SELECT device, count(*) FILTER (WHERE action = 'add_to_cart') AS carts,
       count(*) FILTER (WHERE action = 'purchase') AS orders,
       round(100.0 * count(*) FILTER (WHERE action = 'purchase')
             / nullif(count(*) FILTER (WHERE action = 'add_to_cart'), 0), 1) AS percent
FROM events GROUP BY device ORDER BY percent DESC;

-- Something broke this month. When?
SELECT date_trunc('hour', ts) AS hour, count(*) AS errors
FROM events WHERE status >= 500
GROUP BY 1 ORDER BY errors DESC LIMIT 4;

-- And for whom? A filter on time reads only the blocks that can match.
SELECT country, count(*) AS requests, count(*) FILTER (WHERE status >= 500) AS errors,
       round(avg(latency_ms)) AS latency_ms
FROM events WHERE ts >= '2026-03-19 14:00+00' AND ts < '2026-03-19 16:00+00'
GROUP BY country ORDER BY errors DESC LIMIT 4;

-- The plan shows what was skipped.
EXPLAIN ANALYZE SELECT count(*) FROM events
WHERE ts >= '2026-03-19 14:00+00' AND ts < '2026-03-19 16:00+00' AND status >= 500;

-- Search inside every URL.
SELECT url, count(*) AS views FROM events WHERE url LIKE '%/walnut-%'
GROUP BY url ORDER BY views DESC LIMIT 3;

-- Join the table to itself: what do the buyers of the first week spend in the last?
WITH early AS (SELECT DISTINCT user_id FROM events WHERE action = 'purchase' AND ts < '2026-03-09')
SELECT early.user_id IS NOT NULL AS bought_in_week_1, count(DISTINCT e.user_id) AS visitors, sum(amount) AS revenue
FROM events e LEFT JOIN early ON early.user_id = e.user_id
WHERE ts >= '2026-03-23' GROUP BY 1 ORDER BY 1;
