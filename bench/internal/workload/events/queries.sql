-- count
SELECT count(*) FROM events;

-- count with a filter
SELECT count(*) FROM events WHERE status <> 200;

-- sums and averages
SELECT sum(bytes_sent), avg(duration_ms), avg(load_seconds), sum(revenue), count(referrer) FROM events;

-- minimum and maximum
SELECT min(ts), max(ts), min(load_seconds), max(scroll_depth), min(city), max(url) FROM events;

-- distinct users
SELECT count(DISTINCT user_id) FROM events;

-- distinct URLs
SELECT count(DISTINCT url) FROM events;

-- event types
SELECT event_type, count(*) AS n, avg(duration_ms) AS mean_ms FROM events GROUP BY event_type ORDER BY n DESC;

-- users by country
SELECT country, count(DISTINCT user_id) AS users FROM events GROUP BY country ORDER BY users DESC LIMIT 10;

-- several distinct counts
SELECT device, count(DISTINCT user_id) AS users, count(DISTINCT session_id) AS visits, count(DISTINCT site_id) AS sites_seen
FROM events GROUP BY device ORDER BY device;

-- top cities
SELECT country, city, count(*) AS n, sum(revenue) AS total FROM events WHERE NOT is_bot
GROUP BY country, city ORDER BY n DESC LIMIT 20;

-- top users
SELECT user_id, count(*) AS n FROM events GROUP BY user_id ORDER BY n DESC LIMIT 10;

-- top users on a site
SELECT user_id, site_id, count(*) AS n, sum(bytes_sent) AS total_bytes, max(ts) AS last_seen
FROM events GROUP BY user_id, site_id ORDER BY n DESC LIMIT 10;

-- top URLs
SELECT url, count(*) AS n FROM events GROUP BY url ORDER BY n DESC LIMIT 10;

-- top titles, a later page
SELECT title, count(*) AS n FROM events WHERE event_type = 'view' GROUP BY title ORDER BY n DESC LIMIT 10 OFFSET 1000;

-- top search phrases
SELECT search_phrase, count(*) AS n, count(DISTINCT user_id) AS users FROM events WHERE search_phrase IS NOT NULL
GROUP BY search_phrase ORDER BY n DESC LIMIT 10;

-- top user agents
SELECT user_agent, count(*) AS n, avg(load_seconds) AS mean_load FROM events GROUP BY user_agent ORDER BY n DESC LIMIT 10;

-- top addresses
SELECT ip, status, count(*) AS n FROM events WHERE status >= 400 GROUP BY ip, status ORDER BY n DESC LIMIT 10;

-- paths between pages
SELECT referrer, url, count(*) AS n FROM events WHERE referrer IS NOT NULL AND event_type = 'view'
GROUP BY referrer, url ORDER BY n DESC LIMIT 10;

-- duplicate IDs
SELECT count(*) - count(DISTINCT event_id) FROM events;

-- LIKE, anywhere
SELECT count(*) FROM events WHERE url LIKE '%coffee%';

-- LIKE, a prefix
SELECT site_id, count(*) AS n FROM events WHERE referrer LIKE 'https://www.search.example/%'
GROUP BY site_id ORDER BY n DESC LIMIT 10;

-- LIKE and NOT LIKE
SELECT country, min(title) AS first_title, count(*) AS n FROM events
WHERE url LIKE '%/products/%price%' AND user_agent NOT LIKE '%Mobile%' GROUP BY country ORDER BY n DESC LIMIT 10;

-- ILIKE
SELECT count(*), count(DISTINCT site_id) FROM events WHERE title ILIKE '%WINTER%';

-- LIKE in long text
SELECT site_id, count(*) AS n, max(char_length(stack_trace)) AS longest FROM events
WHERE stack_trace LIKE '%timeout%' GROUP BY site_id ORDER BY n DESC LIMIT 10;

-- regular expression, user agents
SELECT device, count(*) AS n FROM events WHERE user_agent ~ '(Chrome|Firefox)/1[0-2][0-9][.]' GROUP BY device ORDER BY device;

-- regular expression, URLs
SELECT count(*) FROM events WHERE url ~ '/(cart|checkout)/[a-z-]+-[0-9]{1,5}$';

-- referring hosts
SELECT regexp_replace(referrer, '^https?://(?:www[.])?([^/]+)/.*$', '\1') AS source, count(*) AS n
FROM events WHERE referrer IS NOT NULL GROUP BY source ORDER BY n DESC LIMIT 20;

-- string functions
SELECT lower(country) || '/' || substring(event_type FROM 1 FOR 3) AS tag, count(*) AS n, avg(char_length(title)) AS mean_length
FROM events GROUP BY tag ORDER BY n DESC LIMIT 20;

-- slowest events
SELECT event_id, ts, url, load_seconds FROM events ORDER BY load_seconds DESC LIMIT 10;

-- latest errors, all columns
SELECT * FROM events WHERE event_type = 'error' ORDER BY ts DESC LIMIT 10;

-- first phrases in order
SELECT search_phrase, ts FROM events WHERE search_phrase IS NOT NULL ORDER BY search_phrase, ts LIMIT 50;

-- needle: one user
SELECT ts, event_type, url FROM events WHERE user_id = {user_id} ORDER BY ts;

-- needle: one event
SELECT * FROM events WHERE event_id = '{event_id}';

-- needle: one address
SELECT count(*), min(ts), max(ts) FROM events WHERE ip = '{ip}';

-- needle: a few sessions
SELECT session_id, ts, title FROM events WHERE session_id IN (17, 4242, 250000, 1999999) ORDER BY session_id, ts;

-- one hour, by minute
SELECT date_trunc('minute', ts) AS slot, count(*) AS n FROM events
WHERE ts >= timestamp '2025-03-14 12:00:00' AND ts < timestamp '2025-03-14 13:00:00' GROUP BY slot ORDER BY slot;

-- one site's week
SELECT url, count(*) AS n, count(DISTINCT user_id) AS users FROM events
WHERE site_id = 1 AND ts >= timestamp '2025-03-10 00:00:00' AND ts < timestamp '2025-03-17 00:00:00' AND NOT is_bot
GROUP BY url ORDER BY n DESC LIMIT 10;

-- daily users
SELECT date_trunc('day', ts) AS slot, count(DISTINCT user_id) AS users, sum(revenue) AS total FROM events GROUP BY slot ORDER BY slot;

-- hours of the week
SELECT extract(isodow FROM ts) AS week_day, extract(hour FROM ts) AS day_hour, count(*) AS n, avg(load_seconds) AS mean_load
FROM events GROUP BY week_day, day_hour ORDER BY week_day, day_hour;

-- CASE buckets
SELECT CASE WHEN duration_ms IS NULL THEN 'unknown' WHEN duration_ms < 1000 THEN 'glance'
            WHEN duration_ms < 30000 THEN 'read' ELSE 'stay' END AS attention,
       count(*) AS n, avg(scroll_depth) AS mean_depth
FROM events GROUP BY attention ORDER BY attention;

-- funnel
SELECT device, sum(CASE WHEN event_type = 'view' THEN 1 ELSE 0 END) AS views,
       sum(CASE WHEN event_type = 'add_to_cart' THEN 1 ELSE 0 END) AS carts,
       count(*) FILTER (WHERE event_type = 'purchase') AS purchases, sum(coalesce(revenue, 0)) AS total
FROM events GROUP BY device ORDER BY device;

-- histogram
SELECT bytes_sent - bytes_sent % 10000 AS size_class, count(*) AS n, sum(load_seconds * bytes_sent) AS weighted
FROM events WHERE load_seconds BETWEEN 0.5 AND 3.0 GROUP BY size_class ORDER BY size_class;

-- HAVING
SELECT site_id, count(*) AS n, avg(CASE WHEN status >= 500 THEN 1 ELSE 0 END) AS failing FROM events
GROUP BY site_id HAVING count(*) > 1000 ORDER BY failing DESC LIMIT 25;

-- session lengths
SELECT steps, count(*) AS visits, avg(total_bytes) AS mean_bytes
FROM (SELECT session_id, count(*) AS steps, sum(bytes_sent) AS total_bytes FROM events GROUP BY session_id) AS s
GROUP BY steps ORDER BY steps;

-- scalar subquery
SELECT country, count(*) AS n FROM events WHERE load_seconds > (SELECT 4 * avg(load_seconds) FROM events)
GROUP BY country ORDER BY n DESC LIMIT 10;

-- IN subquery
SELECT event_type, count(*) AS n FROM events WHERE user_id IN (SELECT user_id FROM events WHERE revenue > 500)
GROUP BY event_type ORDER BY event_type;

-- join: categories
SELECT s.category, s.tier, count(*) AS n, sum(e.revenue) AS total FROM events e JOIN sites s ON s.site_id = e.site_id
GROUP BY s.category, s.tier ORDER BY category, tier;

-- join: filtered sites
SELECT s.host, count(DISTINCT e.user_id) AS users FROM events e JOIN sites s ON s.site_id = e.site_id
WHERE s.category = 'travel' AND s.joined >= date '2022-01-01' AND e.device = 'phone'
GROUP BY s.host ORDER BY users DESC LIMIT 10;

-- join: sites with no sale
SELECT s.tier, count(*) AS n FROM sites s
LEFT JOIN (SELECT site_id, count(*) AS sales FROM events WHERE revenue > 200 GROUP BY site_id) AS p ON p.site_id = s.site_id
WHERE p.sales IS NULL GROUP BY s.tier ORDER BY tier;

-- returning users
SELECT count(*) FROM (
  SELECT user_id FROM events WHERE ts < timestamp '2025-03-08 00:00:00' GROUP BY user_id
  INTERSECT
  SELECT user_id FROM events WHERE ts >= timestamp '2025-03-24 00:00:00' GROUP BY user_id) AS both_weeks;
