-- The order of a group is kept apart from its records, since an index on them would take an entry at every write.
-- A row has the records that one commit made in one group. Their places in it count on from its seq.
CREATE TABLE @schema.arrivals (grp bigint, seq bigint, ids uuid[] NOT NULL, PRIMARY KEY (grp, seq));
ALTER TABLE @schema.arrivals ALTER ids SET STORAGE EXTERNAL; -- hashes do not compress
INSERT INTO @schema.arrivals SELECT grp, seq - 1, ARRAY[id] FROM @schema.records;
DROP INDEX @schema.records_by_group, @schema.records_by_queue;

-- A lane is one group's queue, as the function lane in batch.go works it out.
ALTER TABLE @schema.records RENAME grp TO lane;
UPDATE @schema.records SET lane = lane # ('x' || encode(sha256(convert_to(queue, 'UTF8')), 'hex'))::bit(64)::bigint WHERE queue <> '';
CREATE INDEX records_by_lane ON @schema.records (lane, at, seq) WITH (deduplicate_items = off) WHERE queue <> '';
