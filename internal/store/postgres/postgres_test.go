package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/onceward/onceward/internal/store"
	"github.com/onceward/onceward/internal/store/dial/remote"
	"github.com/onceward/onceward/internal/store/storetest"
	"github.com/onceward/onceward/internal/store/testserver"
)

func opener(t testing.TB, address string) storetest.Opener { return storetest.At(t, address, Open) }

func connect(t testing.TB, address string) *Store {
	t.Helper()
	return storetest.Connect(t, opener(t, address)).(*Store)
}

func refused(t *testing.T, address string, phrases ...string) {
	t.Helper()
	_, err := opener(t, address)(true)
	storetest.Fails(t, err, store.ErrForgot, phrases...)
}

// number runs a query that returns one.
func number(t *testing.T, s *Store, query string) (n int) {
	t.Helper()
	storetest.Check(t, s.pool.QueryRow(t.Context(), query).Scan(&n))
	return n
}

// TestPostgres shares one server, since making one takes longer than most tests.
func TestPostgres(t *testing.T) {
	server := testserver.Postgres(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *testserver.PostgresServer)
	}{
		{"rollback", rollback}, // first, while there is little to copy
		{"rollback under a lone writer", loneRollback},
		{"losses under a lone writer", loneLosses},
		{"refused writes take no room", repeats},
		{"crash", crash},
		{"only a connection of its own keeps a statement", prepared},
		{"contract", contract},
		{"cuts", cuts},
		{"losses", losses},
		{"unsafe settings", unsafeSettings},
		{"a standby that does not confirm", unconfirmed},
		{"migration", migration},
		{"old marks", oldMarks},
		{"a call reads only what it is about", indexedCalls},
		{"a plain user with a ready-made schema", plainUser},
		{"TLS", overTLS},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, server) })
	}
}

func contract(t *testing.T, server *testserver.PostgresServer) {
	// Each test has a schema of its own in one database, which also shows that ledgers keep apart.
	inSchemas := func(t *testing.T, address string) {
		n := 0
		storetest.Run(t, func(t *testing.T) storetest.Opener {
			n++
			return opener(t, fmt.Sprint(address, "&schema=s", n))
		})
	}
	t.Run("direct", func(t *testing.T) { inSchemas(t, server.Database(t)) })
	t.Run("PgBouncer", func(t *testing.T) { inSchemas(t, server.Via(server.PgBouncer(t).Addr, server.Database(t))) })
}

func prepared(t *testing.T, server *testserver.PostgresServer) {
	for address, want := range map[string]int{server.Database(t): 1, server.Via(server.PgBouncer(t).Addr, server.Database(t)): 0} {
		s := connect(t, address+"&pool_max_conns=1")
		storetest.Check(t, storetest.Fill(t, s, 1))
		for range 3 { // the pooler takes its connections in turn
			if got := number(t, s, "SELECT count(*) FROM pg_prepared_statements"); got != want {
				t.Errorf("the server keeps %d statements, not %d", got, want)
			}
		}
	}
}

func rollback(t *testing.T, server *testserver.PostgresServer) {
	address := server.URL("postgres")
	storetest.NoticesRollback(t, opener(t, address), server.Snapshot, func(command string) {
		testserver.SQL(t, address, command)
	})
}

func loneRollback(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	s := connect(t, address)
	storetest.Check(t, storetest.Fill(t, s, 0))
	earlier := number(t, s, "SELECT reached FROM onceward.ledger")
	storetest.Check(t, storetest.Fill(t, s, 1))
	testserver.SQL(t, address, fmt.Sprint("UPDATE onceward.ledger SET reached = ", earlier))
	storetest.Fails(t, storetest.Fill(t, s, 2), store.ErrForgot, "lost writes")
	if n := number(t, s, "SELECT count(*) FROM onceward.records WHERE version > 0"); n != 400 {
		t.Errorf("it has %d records", n)
	}
}

// loneLosses are those that a commit must notice even when it follows one of its own.
func loneLosses(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	for _, loss := range []string{"DELETE FROM onceward.records", "ALTER TABLE onceward.records SET UNLOGGED", "SET synchronous_commit = off"} {
		s := connect(t, address+"&pool_max_conns=1")
		storetest.Check(t, storetest.Fill(t, s, 0))
		_, err := s.pool.Exec(t.Context(), loss)
		storetest.Check(t, err)
		storetest.Fails(t, storetest.Fill(t, s, 0), store.ErrForgot)
		testserver.SQL(t, address, "DROP SCHEMA onceward CASCADE")
	}
}

func repeats(t *testing.T, server *testserver.PostgresServer) {
	s := connect(t, server.Database(t))
	for range 3 {
		storetest.Check(t, storetest.Fill(t, s, 0))
	}
	if n := number(t, s, "SELECT count(*) FROM onceward.arrivals WHERE grp <> 0"); n != 1 {
		t.Errorf("one commit made records, and %d are listed", n)
	}
}

func crash(t *testing.T, server *testserver.PostgresServer) {
	storetest.SurvivesCrash(t, connect(t, server.Database(t)), server.Server)
}

func cuts(t *testing.T, server *testserver.PostgresServer) {
	proxy := server.Proxy(t)
	storetest.SurvivesCuts(t, connect(t, server.Via(proxy.Addr, server.Database(t))), proxy)
}

func losses(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	for _, loss := range []string{
		"TRUNCATE onceward.records", "DELETE FROM onceward.records", "TRUNCATE onceward.counts", "TRUNCATE onceward.marks",
		"TRUNCATE onceward.arrivals", "TRUNCATE onceward.ledger", "DROP TABLE onceward.records", "DROP TABLE onceward.ledger",
	} {
		t.Run(loss, func(t *testing.T) {
			storetest.NoticesLoss(t, opener(t, address), func() { testserver.SQL(t, address, loss) })
			refused(t, address)
			testserver.SQL(t, address, "DROP SCHEMA onceward CASCADE")
		})
	}
	t.Run("dropped and made again", func(t *testing.T) {
		storetest.NoticesLoss(t, opener(t, address), func() {
			testserver.SQL(t, address, "DROP SCHEMA onceward CASCADE")
			_, err := opener(t, address)(false)
			storetest.Fails(t, err, store.ErrNoLedger)
			storetest.Check(t, storetest.Fill(t, connect(t, address), 1))
		})
	})
	t.Run("database dropped", func(t *testing.T) {
		name := connect(t, address).pool.Config().ConnConfig.Database
		storetest.NoticesLoss(t, opener(t, address), func() { testserver.SQL(t, server.URL("postgres"), "DROP DATABASE "+name+" WITH (FORCE)") })
	})
}

// set changes a setting of the server's until the test ends.
func set(t *testing.T, server *testserver.PostgresServer, name, value string) {
	admin := connect(t, server.URL("postgres")).pool
	var before string
	change := func(value string) {
		for _, statement := range []string{fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value), "SELECT pg_reload_conf()"} {
			_, err := admin.Exec(context.Background(), statement)
			storetest.Check(t, err)
		}
		testserver.Await(t, name, func() bool {
			var now string
			return admin.QueryRow(context.Background(), "SHOW "+name).Scan(&now) == nil && now == value
		})
		// The server accepts a new connection only once it has told every old one.
		admin.Reset()
		storetest.Check(t, admin.Ping(context.Background()))
	}
	storetest.Check(t, admin.QueryRow(t.Context(), "SHOW "+name).Scan(&before))
	change(value)
	t.Cleanup(func() { change(before) })
}

func unsafeSettings(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	for _, name := range []string{"fsync", "synchronous_commit", "full_page_writes"} {
		t.Run(name, func(t *testing.T) {
			storetest.NoticesLoss(t, opener(t, address), func() { set(t, server, name, "off") })
			refused(t, address, "SET "+name+" = on")
			if name == "full_page_writes" {
				connect(t, address+"&vouch=full_page_writes")
			}
		})
	}
	refused(t, address+"&standby=required", "SET synchronous_standby_names")
	testserver.SQL(t, address, "ALTER TABLE onceward.records SET UNLOGGED")
	refused(t, address, "SET LOGGED")
}

func unconfirmed(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	admin := connect(t, address)
	set(t, server, "synchronous_standby_names", "absent")
	s := connect(t, address+"&standby=required")
	testserver.Await(t, "commits to wait", func() bool { // the server takes a moment to act on the setting
		return errors.Is(fillUnconfirmed(t, s, admin), store.ErrUnavailable)
	})
	// The repeat applies nothing, and must wait all the same.
	storetest.Fails(t, fillUnconfirmed(t, s, admin), store.ErrUnavailable, "no standby confirmed")
}

func fillUnconfirmed(t *testing.T, s, admin *Store) error {
	result := make(chan error, 1)
	go func() { result <- storetest.Fill(t, s, 0) }()
	testserver.Await(t, "the commit to end", func() bool {
		number(t, admin, "SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
		return len(result) > 0
	})
	return <-result
}

func migration(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	s := connect(t, address)
	storetest.Check(t, storetest.Fill(t, s, 0))
	if s.migrate(t.Context(), append(slices.Clone(migrations), "CREATE TABLE @schema.later (); NONSENSE"), false) == nil {
		t.Fatal("a broken migration passed")
	}
	storetest.Filled(t, s, 1)
	storetest.Check(t, s.migrate(t.Context(), append(slices.Clone(migrations), "CREATE TABLE @schema.later ()"), false))
	storetest.Fails(t, storetest.Fill(t, s, 1), store.ErrNewerFormat)
	_, err := opener(t, address)(true)
	storetest.Fails(t, err, store.ErrNewerFormat)
	if n := number(t, s, "SELECT count(*) FROM onceward.records WHERE version > 0"); n != 200 {
		t.Fatalf("%d records are left", n)
	}
}

func oldMarks(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	sleeper := connect(t, address)
	storetest.Check(t, storetest.Fill(t, sleeper, 0))
	testserver.SQL(t, address, "INSERT INTO onceward.marks SELECT 2 * n, 1000 + n FROM generate_series(1, 10998) n",
		"UPDATE onceward.ledger SET writers = 10999, writer = 2 * 10998, reached = 11998")
	storetest.Check(t, storetest.Fill(t, connect(t, address), 1))
	if n := number(t, sleeper, "SELECT count(*) FROM onceward.marks"); n != remote.KeptMarks {
		t.Fatalf("%d marks are kept", n)
	}
	storetest.Filled(t, sleeper, 2)
}

func indexedCalls(t *testing.T, server *testserver.PostgresServer) {
	s := connect(t, server.Database(t)+"&pool_max_conns=1")
	const nobody = "gen_random_uuid()"
	commit := func(hopeful bool, version int, ends string) string {
		return fmt.Sprintf("commit_batch(NULL, %d, 0, 0, false, false, 0, %t, '%s', '%[3]s', '{g}', '{a}', '{q}', '{1}', '{0}', "+
			"'{1}', '{1}', '{%d}', '{0}', ARRAY[%s], '{a}')", Format(), hopeful, ends, version, nobody)
	}
	calls := []string{
		fmt.Sprintf("list(%d, 'q', false, 7, 25000, %d, 5)", lane("g", "q"), math.MaxInt64),
		fmt.Sprintf("list(%d, 'none', false, 0, 0, %d, 5)", lane("g", "none"), math.MaxInt64),
		fmt.Sprintf("list(%d, '', true, 0, 15000, 0, 5)", hash("g")),
		fmt.Sprintf("list(%d, '', false, 0, 15000, 0, 5)", hash("g")),
		"load(ARRAY[" + nobody + "])",
		commit(false, 1, "{}"), commit(true, 1, "{}"), commit(false, 0, "{1}"), commit(true, 0, "{1}"),
	}
	pagesRead := func(call string) int {
		var plans []struct {
			Plan struct {
				Pages int `json:"Shared Hit Blocks"`
			}
		}
		storetest.Check(t, s.pool.QueryRow(t.Context(), "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM onceward."+call).Scan(&plans))
		return plans[0].Plan.Pages
	}
	// Each call is planned while the table is known to be small, as after a trial run.
	_, err := s.pool.Exec(t.Context(), `ALTER TABLE onceward.records SET (autovacuum_enabled = off);
		ALTER TABLE onceward.arrivals SET (autovacuum_enabled = off); ANALYZE onceward.records, onceward.arrivals`)
	storetest.Check(t, err)
	for _, call := range calls {
		pagesRead(call)
	}
	_, err = s.pool.Exec(t.Context(), `WITH made AS (
			INSERT INTO onceward.records SELECT gen_random_uuid(), (ARRAY[$1, $2]::bigint[])[1 + n % 2], n, 1, 7, '', (ARRAY['q', 'erase'])[1 + n % 2], ''
			FROM generate_series(1, 30000) n RETURNING id, seq)
		INSERT INTO onceward.arrivals SELECT $3, min(seq) - 1, array_agg(id) FROM made GROUP BY seq / 3`, lane("g", "q"), lane("g", "erase"), hash("g"))
	storetest.Check(t, err)
	for _, call := range calls {
		if pages := pagesRead(call); pages == 0 || pages > 50 {
			t.Errorf("%s read %d pages", call, pages)
		}
	}
}

func plainUser(t *testing.T, server *testserver.PostgresServer) {
	address := server.Database(t)
	testserver.SQL(t, address, "SET password_encryption = 'scram-sha-256'; CREATE USER plain PASSWORD '"+testserver.Password+"'", "CREATE SCHEMA onceward AUTHORIZATION plain")
	s := connect(t, strings.Replace(address, "//onceward", "//plain", 1))
	storetest.Check(t, storetest.Fill(t, s, 0))
	storetest.Check(t, s.Purge(t.Context()))
	storetest.Filled(t, s, 1)
}

func overTLS(t *testing.T, server *testserver.PostgresServer) {
	cert, key := server.Certificate(t)
	set(t, server, "ssl_cert_file", cert)
	set(t, server, "ssl_key_file", key)
	set(t, server, "ssl", "on")
	address := strings.Replace(server.URL("postgres"), "sslmode=disable", "sslmode=verify-full", 1)
	if _, err := opener(t, address)(true); err == nil || errors.Is(err, store.ErrUnavailable) {
		t.Fatalf("with an unknown authority, got %v", err)
	}
	t.Setenv("LEDGER_PASSWORD", testserver.Password)
	address = strings.Replace(address, ":"+testserver.Password, "", 1) + "&sslrootcert=" + cert
	connect(t, address+"&password_env=LEDGER_PASSWORD")
	_, err := opener(t, address+"&password=wrong-secret")(true)
	if err == nil || errors.Is(err, store.ErrUnavailable) || strings.Contains(err.Error(), "wrong-secret") {
		t.Fatalf("with a wrong password, got %v", err)
	}
}

func TestFailover(t *testing.T) {
	primary := testserver.Postgres(t)
	standby := primary.Standby(t)
	both := primary.Via(standby.Addr+","+primary.Addr, primary.URL("postgres"))
	careless := connect(t, both+"&schema=careless")
	testserver.SQL(t, primary.URL("postgres"), "ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'")
	primary.Restart()
	careful := connect(t, both+"&standby=required")
	storetest.Check(t, storetest.Fill(t, careful, 0))
	testserver.Await(t, "the standby to refuse reads", func() bool {
		_, err := opener(t, standby.URL("postgres")+"&target_session_attrs=any")(false)
		return errors.Is(err, store.ErrUnavailable) && strings.Contains(err.Error(), "is a standby")
	})

	standby.Kill()
	testserver.SQL(t, primary.URL("postgres"), "ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()")
	storetest.Check(t, storetest.Patiently(t, func() error { return storetest.Fill(t, careless, 0) }))
	primary.Kill()
	standby.Restart()
	testserver.SQL(t, standby.URL("postgres"), "SELECT pg_promote()")
	standby.Standby(t)
	testserver.SQL(t, standby.URL("postgres"), "ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'", "SELECT pg_reload_conf()")
	testserver.Await(t, "the setting", func() bool {
		s, err := opener(t, both+"&standby=required")(false)
		return err == nil && s.Close() == nil
	})

	storetest.Filled(t, careful, 1)
	storetest.Check(t, storetest.Fill(t, careful, 1))
	storetest.Fails(t, storetest.Patiently(t, func() error { return storetest.Fill(t, careless, 0) }), store.ErrForgot, "lost writes")
}

func BenchmarkItems(b *testing.B) {
	server := testserver.Postgres(b)
	b.Run("direct", func(b *testing.B) { storetest.Benchmark(b, connect(b, server.Database(b))) })
}
