CREATE TABLE @schema.ledger (
	id          uuid NOT NULL,
	format      int NOT NULL,
	writer      bigint NOT NULL, -- of the latest commit
	reached     bigint NOT NULL, -- its position, which rises by the number of its writes and one more
	writers     bigint NOT NULL,
	rolled_back bool NOT NULL
);
-- How far each writer has reached. The latest one's entry lags, since the table ledger has its position.
CREATE TABLE @schema.marks (writer bigint PRIMARY KEY, reached bigint NOT NULL);
CREATE TABLE @schema.counts (name bytea, state text COLLATE "C", n bigint NOT NULL, PRIMARY KEY (name, state));
CREATE TABLE @schema.records (
	id      uuid PRIMARY KEY,
	grp     bigint NOT NULL, -- a hash of the group's name, which keeps both indexes narrow
	seq     bigint NOT NULL,
	version bigint NOT NULL,
	at      bigint NOT NULL,
	state   text COLLATE "C" NOT NULL,
	queue   text COLLATE "C" NOT NULL,
	data    bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02); -- work that is done leaves dead entries at the head of its queue
CREATE INDEX records_by_group ON @schema.records (grp, seq);
CREATE INDEX records_by_queue ON @schema.records (grp, queue, at, seq) WHERE queue <> '';

-- Each table starts with a row, so that an emptied one can be told from a new one.
INSERT INTO @schema.ledger VALUES (gen_random_uuid(), 0, 0, 0, 0, false);
INSERT INTO @schema.marks VALUES (0, 0);
INSERT INTO @schema.counts VALUES ('', '', 0);
INSERT INTO @schema.records SELECT id, 0, 0, 0, 0, '', '', '' FROM @schema.ledger;
