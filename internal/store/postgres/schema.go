package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/onceward/onceward/internal/store"
	"github.com/onceward/onceward/internal/store/dial/remote"
)

var (
	//go:embed format1.sql
	format1 string
	//go:embed format2.sql
	format2 string
	//go:embed calls.sql
	callsSQL string
	//go:embed verdict.sql
	verdictSQL string
)

// migrations take a schema's tables from each format to the next. Its format is their number. Append only.
// The functions are written again after any of them, so a change to calls.sql or verdict.sql needs one, if only an empty one.
var migrations = []string{format1, format2}

// pinned holds the planner to the indexes. A plan made while a table was small
// would otherwise go on scanning it when it is large.
const pinned = `SET plan_cache_mode = force_generic_plan SET jit = off
	SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off`

// sql puts this ledger's schema into a statement.
func (s *Store) sql(text string) string {
	return strings.ReplaceAll(text, "@schema", pgx.Identifier{s.schema}.Sanitize())
}

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// identify reads the ledger's id, and returns its format, which is 0 if there is none.
func (s *Store) identify(ctx context.Context, db querier) (format int, err error) {
	var ours, all int
	err = db.QueryRow(ctx, `SELECT count(*) FILTER (WHERE tablename = 'ledger'), count(*) FROM pg_tables
		WHERE schemaname = $1 AND tablename IN ('ledger', 'marks', 'counts', 'records')`, s.schema).Scan(&ours, &all)
	if err != nil || all == 0 {
		return 0, err
	}
	if ours == 0 {
		return 0, fmt.Errorf("%w: the schema %s holds part of a ledger, or another program's tables. "+
			"Name an unused one with schema= in the URL", store.ErrForgot, s.schema)
	}
	err = db.QueryRow(ctx, s.sql("SELECT id, format FROM @schema.ledger")).Scan(&s.id, &format)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, s.judge(remote.Emptied)
	}
	return format, err
}

// migrate brings the schema to the latest of the given formats, in one transaction.
func (s *Store) migrate(ctx context.Context, steps []string, create bool) error {
	var format int
	current := func(db querier) (done bool, err error) {
		switch format, err = s.identify(ctx, db); {
		case err != nil:
			return false, err
		case format > len(steps):
			return false, store.ErrNewerFormat
		case format == 0 && !create:
			return false, store.ErrNoLedger
		}
		return format == len(steps), nil
	}
	if done, err := current(s.pool); done || err != nil {
		return err
	}
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", hash("onceward schema "+s.schema)); err != nil {
			return err
		}
		if done, err := current(tx); done || err != nil { // another process may have got there first
			return err
		}
		// CREATE SCHEMA IF NOT EXISTS would need a right that the owner of a ready-made schema may lack.
		script := `DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '` + s.schema + `') THEN CREATE SCHEMA @schema; END IF; END $$;` +
			strings.Join(steps[format:], ";\n") + ";\n" + callsSQL + "UPDATE @schema.ledger SET format = " + strconv.Itoa(len(steps))
		script = strings.NewReplacer("@pinned", pinned, "@verdict", verdictSQL, "@kept", strconv.Itoa(remote.KeptMarks)).Replace(script)
		if _, err := tx.Exec(ctx, s.sql(script)); err != nil {
			return fmt.Errorf("bring the schema %s to format %d: %w", s.schema, len(steps), err)
		}
		_, err := s.identify(ctx, tx)
		return err
	})
}

// Format is the one that this release writes.
func Format() int { return len(migrations) }
