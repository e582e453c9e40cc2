-- Statements of the kinds that other lineage tools get wrong. The answers are model-labelled.

-- == merge cte source bare values
-- dialect: snowflake
-- given: PINGS(BIKE, DOCK, SEEN_AT, OK) BIKE_STATE(LAST_DOCK, BIKE_NO)
MERGE INTO bike_state b USING (WITH newest AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY bike ORDER BY seen_at DESC)
AS pos FROM pings WHERE ok = 1 QUALIFY pos = 1) SELECT bike, dock FROM newest) n ON b.bike_no = n.bike
WHEN MATCHED THEN UPDATE SET b.last_dock = n.dock
WHEN NOT MATCHED THEN INSERT (bike_no, last_dock) VALUES (bike, dock)
-- expect: PINGS.BIKE > BIKE_STATE.BIKE_NO, PINGS.DOCK > BIKE_STATE.LAST_DOCK, PINGS.BIKE ~ BIKE_STATE
-- expect: PINGS.OK ~ BIKE_STATE, PINGS.SEEN_AT ~ BIKE_STATE

-- == merge cast in source
-- dialect: databricks
-- given: trips(trip_id, rider_id, fare, tip, city) riders(rider_id, full_name, phone, tier) charges(ref, gross, band)
MERGE INTO charges AS c USING (SELECT t.trip_id, CAST(t.fare AS DECIMAL(10,2)) AS amt, CAST(r.tier AS STRING) AS lvl
FROM trips t LEFT JOIN riders r ON t.rider_id = r.rider_id) AS n ON c.ref = n.trip_id
WHEN MATCHED THEN UPDATE SET c.gross = n.amt
WHEN NOT MATCHED THEN INSERT (band, ref, gross) VALUES (n.lvl, n.trip_id, n.amt)
-- expect: riders.tier > charges.band, trips.fare > charges.gross, trips.trip_id > charges.ref
-- expect: riders.rider_id ~ charges, trips.rider_id ~ charges, trips.trip_id ~ charges

-- == merge update star insert star
-- dialect: databricks
-- given: rider_feed(op, tier, phone, full_name, rider_id) riders(rider_id, full_name, phone, tier)
MERGE INTO riders r USING rider_feed f ON r.rider_id = f.rider_id
WHEN MATCHED AND f.op = 9 THEN DELETE
WHEN MATCHED THEN UPDATE SET *
WHEN NOT MATCHED THEN INSERT *
-- expect: rider_feed.full_name > riders.full_name, rider_feed.phone > riders.phone
-- expect: rider_feed.rider_id > riders.rider_id, rider_feed.tier > riders.tier, rider_feed.op ~ riders
-- expect: rider_feed.rider_id ~ riders

-- == update set subquery
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY) LIMITS(KIND, CAP)
UPDATE limits SET cap = (SELECT MAX(fare) FROM trips) WHERE kind = 1
-- expect: TRIPS.FARE > LIMITS.CAP

-- == insert star positional
-- dialect: snowflake
-- given: LEGS(START_DOCK, END_DOCK, MINS) RETURN_LEGS(END_DOCK, START_DOCK, DURATION)
INSERT INTO return_legs SELECT * FROM legs
-- expect: LEGS.END_DOCK > RETURN_LEGS.START_DOCK, LEGS.MINS > RETURN_LEGS.DURATION
-- expect: LEGS.START_DOCK > RETURN_LEGS.END_DOCK

-- == insert overwrite static partition
-- dialect: databricks
-- given: trips(trip_id, rider_id, fare, tip, city) daily_fares(ref, gross, load_day)
INSERT OVERWRITE TABLE daily_fares PARTITION (load_day = 7) SELECT trip_id, fare + tip AS paid FROM trips WHERE city
IS NOT NULL
-- expect: trips.fare > daily_fares.gross, trips.tip > daily_fares.gross, trips.trip_id > daily_fares.ref
-- expect: trips.city ~ daily_fares

-- == insert anti join on target
-- dialect: snowflake
-- given: RIDERS(RIDER_ID, FULL_NAME, PHONE, TIER) MAILING(MEMBER, CONTACT_NO)
INSERT INTO mailing (member, contact_no) SELECT x.rider_id, x.phone FROM (SELECT r.rider_id, r.phone FROM riders r
LEFT JOIN mailing m ON m.member = r.rider_id WHERE m.member IS NULL) x
-- expect: RIDERS.PHONE > MAILING.CONTACT_NO, RIDERS.RIDER_ID > MAILING.MEMBER, RIDERS.RIDER_ID ~ MAILING

-- == insert replace using
-- dialect: databricks
-- given: trips(trip_id, rider_id, fare, tip, city) city_fares(city, gross)
INSERT INTO TABLE city_fares REPLACE USING (city) SELECT city, fare FROM trips
-- expect: trips.city > city_fares.city, trips.fare > city_fares.gross

-- == insert duplicate output names
-- dialect: snowflake
-- given: DOCKS(DOCK_ID, LABEL) ZONES(ZONE_ID, DOCK_ID, LABEL) SIGNS(DOCK_TEXT, ZONE_TEXT)
INSERT INTO signs (dock_text, zone_text) SELECT d.label, z.label FROM docks d JOIN zones z ON z.dock_id = d.dock_id
-- expect: DOCKS.LABEL > SIGNS.DOCK_TEXT, ZONES.LABEL > SIGNS.ZONE_TEXT, DOCKS.DOCK_ID ~ SIGNS, ZONES.DOCK_ID ~ SIGNS

-- == cte before insert same name
-- dialect: databricks
-- given: trips(trip_id, rider_id, fare, tip, city) charges(ref, gross)
WITH trips AS (SELECT trip_id AS ref, fare + tip AS gross FROM core.trips WHERE city IS NOT NULL) INSERT OVERWRITE
TABLE charges SELECT trips.ref, trips.gross FROM trips
-- expect: trips.fare > charges.gross, trips.tip > charges.gross, trips.trip_id > charges.ref, trips.city ~ charges

-- == recursive cte no keyword
-- dialect: snowflake
-- given: DEPOTS(DEPOT_ID, PARENT_ID, LABEL)
CREATE TABLE depot_roots AS WITH walk (node, top_label) AS (SELECT depot_id, label FROM depots WHERE parent_id IS NULL
UNION ALL SELECT d.depot_id, w.top_label FROM depots d JOIN walk w ON d.parent_id = w.node) SELECT node, top_label
FROM walk
-- expect: DEPOTS.DEPOT_ID > DEPOT_ROOTS.NODE, DEPOTS.LABEL > DEPOT_ROOTS.TOP_LABEL, DEPOTS.DEPOT_ID ~ DEPOT_ROOTS
-- expect: DEPOTS.PARENT_ID ~ DEPOT_ROOTS

-- == union all by name
-- dialect: snowflake
-- given: CASH(REF, GROSS) CARD(REF, GROSS, BRAND)
CREATE TABLE takings AS SELECT ref, gross FROM cash
UNION ALL BY NAME SELECT brand, gross, ref FROM card
-- expect: CARD.BRAND > TAKINGS.BRAND, CARD.GROSS > TAKINGS.GROSS, CARD.REF > TAKINGS.REF, CASH.GROSS > TAKINGS.GROSS
-- expect: CASH.REF > TAKINGS.REF

-- == union star later branches
-- dialect: snowflake
-- given: CASH(REF, GROSS) CARD(CARD_REF, CHARGED) VOUCHER(GROSS, REF)
CREATE TABLE takings AS (SELECT * FROM cash
UNION ALL SELECT * FROM card
UNION ALL SELECT * FROM voucher)
-- expect: CARD.CARD_REF > TAKINGS.REF, CARD.CHARGED > TAKINGS.GROSS, CASH.GROSS > TAKINGS.GROSS
-- expect: CASH.REF > TAKINGS.REF, VOUCHER.GROSS > TAKINGS.REF, VOUCHER.REF > TAKINGS.GROSS

-- == star except
-- dialect: databricks
-- given: riders(rider_id, full_name, phone, tier)
CREATE TABLE riders_safe AS SELECT * EXCEPT (phone, full_name) FROM riders
-- expect: riders.rider_id > riders_safe.rider_id, riders.tier > riders_safe.tier

-- == star exclude replace rename
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY)
CREATE VIEW trips_v AS SELECT * EXCLUDE (rider_id, tip) REPLACE (tip * 2 AS fare) RENAME (city AS town) FROM trips
-- expect: TRIPS.CITY > TRIPS_V.TOWN, TRIPS.TIP > TRIPS_V.FARE, TRIPS.TRIP_ID > TRIPS_V.TRIP_ID

-- == lateral alias chain
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY)
CREATE TABLE taxed AS SELECT fare + tip AS paid, paid * 0.2 AS vat, paid + vat AS due FROM trips
-- expect: TRIPS.FARE > TAXED.DUE, TRIPS.FARE > TAXED.PAID, TRIPS.FARE > TAXED.VAT, TRIPS.TIP > TAXED.DUE
-- expect: TRIPS.TIP > TAXED.PAID, TRIPS.TIP > TAXED.VAT

-- == lateral alias loses to column
-- dialect: databricks
-- given: trips(trip_id, rider_id, fare, tip, city)
CREATE TABLE adjusted AS SELECT fare + tip AS fare, fare AS base_fare FROM trips
-- expect: trips.fare > adjusted.base_fare, trips.fare > adjusted.fare, trips.tip > adjusted.fare

-- == full join using star order
-- dialect: databricks
-- given: opened(n_open, dock) closed(n_closed, dock) dock_flow(dock_no, ins, outs)
INSERT INTO dock_flow SELECT * FROM opened FULL OUTER JOIN closed USING (dock)
-- expect: closed.dock > dock_flow.dock_no, closed.n_closed > dock_flow.outs, opened.dock > dock_flow.dock_no
-- expect: opened.n_open > dock_flow.ins, closed.dock ~ dock_flow, opened.dock ~ dock_flow

-- == natural full join
-- dialect: snowflake
-- given: OPENED(DOCK, N_OPEN) CLOSED(DOCK, N_CLOSED)
CREATE TABLE dock_net AS SELECT dock, n_open - n_closed AS net FROM opened NATURAL FULL OUTER JOIN closed
-- expect: CLOSED.DOCK > DOCK_NET.DOCK, CLOSED.N_CLOSED > DOCK_NET.NET, OPENED.DOCK > DOCK_NET.DOCK
-- expect: OPENED.N_OPEN > DOCK_NET.NET, CLOSED.DOCK ~ DOCK_NET, OPENED.DOCK ~ DOCK_NET

-- == parenthesised join alias
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY) RIDERS(RIDER_ID, FULL_NAME, PHONE, TIER)
CREATE VIEW tier_fares AS WITH lv AS (SELECT rider_id, tier FROM riders) SELECT t.fare, l.tier FROM ((trips t JOIN lv
l ON (t.rider_id = l.rider_id)))
-- expect: RIDERS.TIER > TIER_FARES.TIER, TRIPS.FARE > TIER_FARES.FARE, RIDERS.RIDER_ID ~ TIER_FARES
-- expect: TRIPS.RIDER_ID ~ TIER_FARES

-- == positional column reference
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY)
CREATE TABLE picked AS SELECT $3 AS gross, t.$1 AS ref FROM trips t
-- expect: TRIPS.FARE > PICKED.GROSS, TRIPS.TRIP_ID > PICKED.REF

-- == table flatten
-- dialect: snowflake
-- given: EVENTS(EVENT_ID, BODY)
CREATE TABLE alarms AS SELECT a.value:level::INT AS lvl FROM events e, TABLE(FLATTEN(input => body)) a
-- expect: EVENTS.BODY > ALARMS.LVL

-- == lateral view explode
-- dialect: databricks
-- given: routes(route_id, stop_csv)
CREATE TABLE stops AS SELECT r.route_id, upper(s.stop) AS stop_name FROM (SELECT route_id, split(stop_csv, '/') AS
parts FROM routes) r LATERAL VIEW explode(r.parts) s AS stop
-- expect: routes.route_id > stops.route_id, routes.stop_csv > stops.stop_name

-- == struct field not table
-- dialect: databricks
-- given: pings(bike, geo)
CREATE TABLE spots AS SELECT bike, geo.lat + geo.lon AS cell, p.geo.lat AS north FROM pings p
-- expect: pings.bike > spots.bike, pings.geo > spots.cell, pings.geo > spots.north

-- == pivot over subquery
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY)
CREATE TABLE by_city AS SELECT * FROM (SELECT rider_id, city, fare FROM trips) PIVOT (SUM(fare) FOR city IN (1, 2))
-- expect: TRIPS.RIDER_ID > BY_CITY.RIDER_ID, TRIPS.FARE > BY_CITY.1, TRIPS.FARE > BY_CITY.2
-- expect: TRIPS.RIDER_ID ~ BY_CITY, TRIPS.CITY ~ BY_CITY

-- == unpivot value column
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY)
CREATE TABLE amounts AS WITH slim AS (SELECT trip_id, fare, tip FROM trips) SELECT trip_id, amt FROM slim UNPIVOT (amt
FOR kind IN (fare, tip))
-- expect: TRIPS.FARE > AMOUNTS.AMT, TRIPS.TIP > AMOUNTS.AMT, TRIPS.TRIP_ID > AMOUNTS.TRIP_ID

-- == qualify subquery
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY) LIMITS(KIND, CAP)
CREATE TABLE top_trips AS SELECT trip_id FROM trips QUALIFY RANK() OVER (PARTITION BY city ORDER BY fare DESC) <=
(SELECT MAX(cap) FROM limits)
-- expect: TRIPS.TRIP_ID > TOP_TRIPS.TRIP_ID, LIMITS.CAP ~ TOP_TRIPS, TRIPS.CITY ~ TOP_TRIPS, TRIPS.FARE ~ TOP_TRIPS

-- == correlated exists
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY) CREWS(CREW_ID, AREA) SHIFTS(CREW_ID, IS_OPEN)
CREATE VIEW covered AS SELECT t.trip_id FROM trips t WHERE EXISTS (SELECT 1 FROM crews c JOIN shifts s ON s.crew_id =
c.crew_id WHERE area = city AND is_open = 1)
-- expect: TRIPS.TRIP_ID > COVERED.TRIP_ID, CREWS.AREA ~ COVERED, CREWS.CREW_ID ~ COVERED, SHIFTS.CREW_ID ~ COVERED
-- expect: SHIFTS.IS_OPEN ~ COVERED, TRIPS.CITY ~ COVERED

-- == scalar subquery other schema
-- dialect: databricks
-- given: trips(trip_id, rider_id, fare, tip, city) history.trips(trip_id, fare)
CREATE TABLE versus AS SELECT trip_id, (SELECT MAX(fare) FROM history.trips) AS old_peak FROM core.trips
-- expect: trips.trip_id > versus.trip_id, history.trips.fare > versus.old_peak

-- == date part not column
-- dialect: snowflake
-- given: RENTALS(OUT_AT, BACK_AT, HOUR)
CREATE TABLE spans AS SELECT DATEDIFF(hour, out_at, back_at) AS hrs FROM rentals
-- expect: RENTALS.BACK_AT > SPANS.HRS, RENTALS.OUT_AT > SPANS.HRS

-- == identifier literal
-- dialect: snowflake
-- given: LANDING.SIGNUPS(UID, MOBILE) MAILING(MEMBER, CONTACT_NO)
INSERT INTO IDENTIFIER('mailing') SELECT uid AS member, mobile AS contact_no FROM IDENTIFIER('dw.landing.signups')
-- expect: LANDING.SIGNUPS.MOBILE > MAILING.CONTACT_NO, LANDING.SIGNUPS.UID > MAILING.MEMBER

-- == quoted mixed case columns
-- dialect: snowflake
-- given: APP_USERS(userId, USERID, lastSeen)
CREATE TABLE seen AS SELECT "userId" AS app_key, "lastSeen" FROM app_users WHERE userid > 0
-- expect: APP_USERS.lastSeen > SEEN.lastSeen, APP_USERS.userId > SEEN.APP_KEY, APP_USERS.USERID ~ SEEN

-- == double dot public
-- dialect: snowflake
-- given: OPS.PUBLIC.DOCKS(DOCK_ID, LABEL) OPS.CORE.DOCKS(DOCK_ID, LABEL)
CREATE TABLE dock_names AS SELECT label FROM ops..docks
-- expect: OPS.PUBLIC.DOCKS.LABEL > DOCK_NAMES.LABEL

-- == secure view policies
-- dialect: snowflake
-- given: RIDERS(RIDER_ID, FULL_NAME, PHONE, TIER)
CREATE OR REPLACE SECURE VIEW members (member_no, contact_no WITH MASKING POLICY gov.rules.hide_digits) WITH ROW
ACCESS POLICY gov.rules.own_rows ON (member_no) AS SELECT rider_id, phone FROM riders
-- expect: RIDERS.PHONE > MEMBERS.CONTACT_NO, RIDERS.RIDER_ID > MEMBERS.MEMBER_NO

-- == ctas column tag
-- dialect: snowflake
-- given: RIDERS(RIDER_ID, FULL_NAME, PHONE, TIER)
CREATE OR REPLACE TRANSIENT TABLE contacts (member_no NUMBER, contact_no VARCHAR WITH TAG (gov.rules.level = 'high'))
AS (SELECT rider_id, phone FROM riders)
-- expect: RIDERS.PHONE > CONTACTS.CONTACT_NO, RIDERS.RIDER_ID > CONTACTS.MEMBER_NO

-- == dynamic table
-- dialect: snowflake
-- given: TRIPS(TRIP_ID, RIDER_ID, FARE, TIP, CITY)
CREATE OR REPLACE DYNAMIC TABLE city_totals (town, gross) TARGET_LAG = DOWNSTREAM WAREHOUSE = build_wh AS SELECT city,
SUM(fare) FROM trips GROUP BY ALL
-- expect: TRIPS.CITY > CITY_TOTALS.TOWN, TRIPS.FARE > CITY_TOTALS.GROSS, TRIPS.CITY ~ CITY_TOTALS

-- == streaming table
-- dialect: databricks
-- given: trips(trip_id, rider_id, fare, tip, city)
CREATE OR REFRESH STREAMING TABLE live_fares AS SELECT trip_id, fare AS gross FROM STREAM(dw.core.trips) WHERE tip > 0
-- expect: trips.fare > live_fares.gross, trips.trip_id > live_fares.trip_id, trips.tip ~ live_fares
