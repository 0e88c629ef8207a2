package postgres

import (
	"context"
	"slices"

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
	commit, err := statementOn(ctx, conn.Conn(), s.sql(commitQuery))
	if err != nil {
		return nil, s.explain(err)
	}

	var (
		batch   = newBatch(writes)
		verdict remote.Verdict
		latest  remote.Mark
		refused []int32
	)
	arguments := slices.Concat(s.guardArguments(), []any{s.writer, s.appliedInARow.Load() >= hopefulAfter}, batch.arrays())
	if err := commit.run(ctx, arguments, &verdict, &latest.Writer, &latest.Position, &refused); err != nil {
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

// Purge frees the rows that were overwritten. Their bytes stay until PostgreSQL reuses the space.
func (s *Store) Purge(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, s.sql("VACUUM (TRUNCATE false) @schema.records")) // truncating would lock out commits
	return s.explain(err)
}
