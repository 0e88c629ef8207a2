-- Whether l, the row of the table ledger, is safe to write to. It names the arguments of guard.
CASE
	WHEN pg_is_in_recovery() THEN 'standby'
	WHEN l.format > known_format THEN 'newer'
	WHEN l.id <> known_id OR (SELECT r.seq FROM @schema.records r WHERE r.id = known_id) IS NULL THEN 'emptied'
	WHEN l.rolled_back THEN 'rolled back'
	WHEN NOT current_setting('fsync')::bool THEN 'fsync'
	WHEN current_setting('synchronous_commit') = 'off' THEN 'synchronous_commit'
	WHEN need_full_pages AND NOT current_setting('full_page_writes')::bool THEN 'full_page_writes'
	WHEN need_standby AND (current_setting('synchronous_standby_names') = ''
		OR current_setting('synchronous_commit') NOT IN ('on', 'remote_apply')) THEN 'synchronous_standby_names'
	WHEN (SELECT relpersistence FROM pg_class WHERE oid = '@schema.records'::regclass) <> 'p' THEN 'unlogged'
	ELSE 'sound'
END
