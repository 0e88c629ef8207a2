package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/onceward/onceward/internal/store"
	"github.com/onceward/onceward/internal/store/dial/remote"
)

const commitQuery = "SELECT * FROM @schema.commit_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)"

// hopefulAfter is how many writes in a row must have applied before the next are expected to. It bounds the work that wrong guesses waste.
const hopefulAfter = 500

// Commit applies the writes in one statement, and so with one sync.
func (s *Store) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if err := s.trust.Err(); err != nil {
		return nil, err
	} else if s.salvaging {
		return nil, remote.ErrSalvaging
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	defer conn.Release()
	query := s.sql(commitQuery)
	if err := prepareUnlessPooled(ctx, conn.Conn(), query); err != nil {
		return nil, s.explain(err)
	}

	var (
		batch   = newBatch(writes)
		verdict remote.Verdict
		latest  remote.Mark
		refused []int32
	)
	arguments := slices.Concat(s.guardArguments(), []any{s.writer, s.appliedInARow.Load() >= hopefulAfter}, batch.arrays())
	// Scan reads on to the end of the transaction, so it reports a commit that fails after the row was sent.
	err = conn.QueryRow(ctx, query, arguments...).Scan(&verdict, &latest.Writer, &latest.Position, &refused)
	if err != nil {
		return nil, s.explain(err)
	}
	if err := checkStandbyConfirmed(conn.Conn().PgConn()); err != nil {
		return nil, err
	}
	if err := s.settle(verdict, latest); err != nil {
		return nil, err
	}
	if s.appliedInARow.Add(int64(len(writes))); len(refused) > 0 {
		s.appliedInARow.Store(0)
	}
	return batch.applied(refused), nil
}

// prepareUnlessPooled spares the server from planning a statement at every call. A pooler
// would hand the next call to another server process, and gives itself away by making up that process's id.
func prepareUnlessPooled(ctx context.Context, conn *pgx.Conn, query string) error {
	decided := conn.PgConn().CustomData()
	if decided[query] != nil {
		return nil
	}
	var process uint32
	err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&process)
	if err == nil && process == conn.PgConn().PID() {
		_, err = conn.Prepare(ctx, query, query) // named by its text, it serves every later call with that text
	}
	if err == nil {
		decided[query] = true
	}
	return err
}

// Purge frees the rows that were overwritten. Their bytes stay until PostgreSQL reuses the space.
func (s *Store) Purge(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, s.sql("VACUUM (TRUNCATE false) @schema.records")) // truncating would lock out commits
	return s.explain(err)
}
