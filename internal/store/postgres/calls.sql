-- schema.go fills in the words that start with @.
--
-- Calls are functions so that the server keeps their plans, which prepared
-- statements cannot do behind PgBouncer. Ids are joined with ANY: given a plain
-- equality, a plan made while the table was small would walk its whole index.

-- guard adds to the verdict what a writer need not ask while the latest commit is its own.
CREATE OR REPLACE FUNCTION @schema.guard(
	known_id uuid, known_format int, seen_writer bigint, seen_position bigint, need_full_pages bool, need_standby bool,
	OUT verdict text, OUT latest_writer bigint, OUT latest_position bigint)
LANGUAGE plpgsql @pinned AS $$
BEGIN
	SELECT l.writer, l.reached, CASE
		WHEN l.verdict IN ('standby', 'newer', 'emptied') THEN l.verdict
		WHEN (SELECT c.n FROM @schema.counts c WHERE c.name = '' AND c.state = '') IS NULL
			OR (SELECT a.seq FROM @schema.arrivals a WHERE a.grp = 0 AND a.seq = -1) IS NULL THEN 'emptied'
		WHEN coalesce((SELECT CASE m.writer WHEN l.writer THEN l.reached ELSE m.reached END
				FROM @schema.marks m WHERE m.writer = seen_writer), -1) < seen_position
			AND coalesce((SELECT min(m.reached) FROM @schema.marks m), 0) <= seen_position THEN 'rolled back'
		ELSE l.verdict
	END INTO latest_writer, latest_position, verdict
	FROM (SELECT l.writer, l.reached, @verdict AS verdict FROM @schema.ledger l OFFSET 0) l;
	IF NOT FOUND THEN
		SELECT 'emptied', 0, 0 INTO verdict, latest_writer, latest_position;
	ELSIF verdict = 'rolled back' THEN
		UPDATE @schema.ledger SET rolled_back = true WHERE NOT rolled_back;
	END IF;
END $$;

-- hand_over makes a process the latest writer. Its caller holds the row of the table ledger.
CREATE OR REPLACE FUNCTION @schema.hand_over(me bigint, next_position bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	newcomer bool;
	writers_so_far bigint;
BEGIN
	UPDATE @schema.marks m SET reached = (SELECT l.reached FROM @schema.ledger l) WHERE m.writer = (SELECT l.writer FROM @schema.ledger l);
	INSERT INTO @schema.marks VALUES (me, next_position) ON CONFLICT DO NOTHING;
	newcomer := FOUND;
	UPDATE @schema.ledger SET writer = me, reached = next_position, writers = writers + newcomer::int
	RETURNING writers INTO writers_so_far;
	IF newcomer AND writers_so_far % 1000 = 0 THEN
		DELETE FROM @schema.marks WHERE reached <= (SELECT reached FROM @schema.marks ORDER BY reached DESC OFFSET @kept LIMIT 1);
	END IF;
END $$;

-- The type batch in batch.go describes the arrays. A hopeful call takes it that
-- every write applies, which saves a look at each and is wasted work if one does not.
CREATE OR REPLACE FUNCTION @schema.commit_batch(
	known_id uuid, known_format int, seen_writer bigint, seen_position bigint, need_full_pages bool, need_standby bool,
	me bigint, hopeful bool,
	grps bigint[], ends int[],
	names bytea[], states text[], queues text[], lanes bigint[], gains int[],
	places int[], former_places int[], versions bigint[], ats bigint[], ids uuid[], datas bytea[],
	OUT verdict text, OUT latest_writer bigint, OUT latest_position bigint, OUT refused int[])
LANGUAGE plpgsql @pinned AS $$
DECLARE
	writes constant int := cardinality(ids);
	new_ones constant int := coalesce(ends[cardinality(ends)], 0);
	base bigint := seen_position;
	made int := 0;
	changed int := 0;
	arrived uuid[];
	w int;
BEGIN
	-- Batches take turns on this row, so none can deadlock with another. It is written even if nothing applies:
	-- the answer to a repeated batch must wait for the standby that its first sending may not have reached.
	UPDATE @schema.ledger l SET reached = base + writes + 1 WHERE seen_writer = me AND l.writer = me AND l.reached = base AND @verdict = 'sound';
	IF NOT FOUND THEN
		PERFORM FROM @schema.ledger FOR UPDATE;
		SELECT * INTO verdict, latest_writer, latest_position
		FROM @schema.guard(known_id, known_format, seen_writer, seen_position, need_full_pages, need_standby);
		IF verdict <> 'sound' THEN
			RETURN;
		END IF;
		base := latest_position;
		PERFORM @schema.hand_over(me, base + writes + 1);
	END IF;
	verdict := 'sound';
	latest_writer := me;
	latest_position := base + writes + 1;

	LOOP
		IF NOT hopeful THEN
			refused := ARRAY(SELECT i FROM (SELECT generate_series(1, writes) i) each_write
				WHERE versions[i] <> coalesce((SELECT r.version FROM @schema.records r WHERE r.id = ids[i]), 0));
			FOREACH w IN ARRAY refused LOOP
				ids[w] := NULL;
				gains[places[w]] := gains[places[w]] - 1;
				IF w > new_ones THEN
					gains[former_places[w]] := gains[former_places[w]] + 1;
				END IF;
			END LOOP;
		END IF;
		BEGIN
			IF new_ones > 0 THEN
				INSERT INTO @schema.records
				SELECT ids[i], lanes[places[i]], base + i, 1, ats[i], states[places[i]], queues[places[i]], coalesce(datas[i], '')
				FROM (SELECT generate_series(1, new_ones) i) each_write WHERE ids[i] IS NOT NULL;
				GET DIAGNOSTICS made = ROW_COUNT;
			END IF;
			IF new_ones < writes THEN
				UPDATE @schema.records r
				SET version = r.version + 1, lane = lanes[places[i]], at = ats[i],
					state = states[places[i]], queue = queues[places[i]], data = coalesce(datas[i], '')
				FROM (SELECT generate_series(new_ones + 1, writes) i) each_write WHERE r.id = ANY (ARRAY[ids[i]]) AND r.version = versions[i];
				GET DIAGNOSTICS changed = ROW_COUNT;
			END IF;
			EXIT WHEN made + changed + coalesce(cardinality(refused), 0) = writes;
			RAISE unique_violation;
		EXCEPTION WHEN unique_violation THEN
			IF NOT hopeful THEN
				RAISE;
			END IF;
			hopeful := false;
		END;
	END LOOP;

	FOR g IN 1 .. cardinality(grps) LOOP
		arrived := array_remove(ids[coalesce(ends[g - 1], 0) + 1 : ends[g]], NULL);
		CONTINUE WHEN cardinality(arrived) = 0;
		INSERT INTO @schema.arrivals VALUES (grps[g], base, arrived);
	END LOOP;
	FOR p IN 1 .. cardinality(gains) LOOP
		CONTINUE WHEN gains[p] = 0;
		UPDATE @schema.counts c SET n = c.n + gains[p] WHERE c.name = names[p] AND c.state = states[p];
		IF NOT FOUND THEN
			INSERT INTO @schema.counts VALUES (names[p], states[p], gains[p]);
		END IF;
	END LOOP;
END $$;

CREATE OR REPLACE FUNCTION @schema.load(ids uuid[]) RETURNS TABLE (i bigint, version bigint, data bytea)
LANGUAGE plpgsql STABLE @pinned AS $$
BEGIN
	RETURN QUERY SELECT w.i, r.version, r.data FROM unnest(ids) WITH ORDINALITY w (id, i) JOIN @schema.records r ON r.id = ANY (ARRAY[w.id]);
END $$;

-- list takes a lane if it is given a queue, and otherwise a group.
CREATE OR REPLACE FUNCTION @schema.list(of_group bigint, in_queue text, newest bool, after_at bigint, after_seq bigint, until bigint, most bigint)
RETURNS TABLE (seq bigint, id uuid, version bigint, state text, queue text, at bigint, data bytea)
LANGUAGE plpgsql STABLE @pinned SET enable_sort = off SET enable_incremental_sort = on AS $$
BEGIN
	IF in_queue <> '' THEN
		RETURN QUERY SELECT r.seq, r.id, r.version, r.state, r.queue, r.at, r.data FROM @schema.records r
		WHERE r.lane = of_group AND r.queue <> '' AND r.queue = in_queue AND (r.at, r.seq) > (after_at, after_seq) AND r.at <= until
		ORDER BY r.at, r.seq LIMIT most;
	ELSIF newest THEN
		RETURN QUERY SELECT a.seq + m.n, r.id, r.version, r.state, r.queue, r.at, r.data
		FROM @schema.arrivals a, unnest(a.ids) WITH ORDINALITY m (id, n), LATERAL (SELECT * FROM @schema.records r WHERE r.id = m.id OFFSET 0) r
		WHERE a.grp = of_group AND a.seq < after_seq AND a.seq + m.n < after_seq
		ORDER BY a.seq DESC, m.n DESC LIMIT most;
	ELSE
		RETURN QUERY SELECT a.seq + m.n, r.id, r.version, r.state, r.queue, r.at, r.data
		FROM @schema.arrivals a, unnest(a.ids) WITH ORDINALITY m (id, n), LATERAL (SELECT * FROM @schema.records r WHERE r.id = m.id OFFSET 0) r
		WHERE a.grp = of_group AND a.seq + m.n > after_seq
			AND a.seq >= coalesce((SELECT b.seq FROM @schema.arrivals b WHERE b.grp = of_group AND b.seq <= after_seq ORDER BY b.seq DESC LIMIT 1), 0)
		ORDER BY a.seq, m.n LIMIT most;
	END IF;
END $$;
