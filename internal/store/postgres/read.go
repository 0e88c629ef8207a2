package postgres

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onceward/onceward/internal/store"
	"github.com/onceward/onceward/internal/store/dial/remote"
)

// read runs a query, scanning each row into the targets and calling each. The
// guard follows in the same transaction, and so vouches for all that was read.
func (s *Store) read(ctx context.Context, query string, arguments, targets []any, each func()) error {
	if err := s.trust.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var (
		batch   pgx.Batch
		verdict remote.Verdict
		latest  remote.Mark
	)
	batch.Queue(s.sql(query), arguments...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, targets, func() error { each(); return nil })
		return err
	})
	batch.Queue(s.sql("SELECT * FROM @schema.guard($1, $2, $3, $4, $5, $6)"), s.guardArguments()...).QueryRow(func(row pgx.Row) error {
		return row.Scan(&verdict, &latest.Writer, &latest.Position)
	})
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return s.explain(err)
	}
	return s.settle(verdict, latest)
}

// Load reads records by id.
func (s *Store) Load(ctx context.Context, ids []store.ID) ([]store.Record, error) {
	records := make([]store.Record, len(ids))
	wanted := make(pgtype.FlatArray[pgtype.UUID], len(ids))
	for i, id := range ids {
		records[i].ID, wanted[i] = id, pgtype.UUID{Bytes: id, Valid: true}
	}
	var (
		i, version int64
		data       []byte
	)
	err := s.read(ctx, "SELECT * FROM @schema.load($1)", []any{wanted}, []any{&i, &version, &data}, func() {
		records[i-1].Version, records[i-1].Data = version, data
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// List reads a page of one group.
func (s *Store) List(ctx context.Context, q store.Query) (store.Page, error) {
	r := store.Record{Index: store.Index{Group: q.Group, At: q.From}}
	var seq int64
	list := hash(q.Group)
	if q.Queue != "" {
		list = lane(q.Group, q.Queue)
	}
	if q.Newest && q.Queue == "" {
		seq = math.MaxInt64
	}
	if q.After != "" {
		if _, err := fmt.Sscanf(string(q.After), "%d:%d", &r.At, &seq); err != nil {
			return store.Page{}, store.ErrBadCursor
		}
	}
	var (
		page store.Page
		id   pgtype.UUID
	)
	err := s.read(ctx, "SELECT * FROM @schema.list($1, $2, $3, $4, $5, $6, $7)",
		[]any{list, q.Queue, q.Newest, r.At, seq, q.Until, q.Limit},
		[]any{&seq, &id, &r.Version, &r.State, &r.Queue, &r.At, &r.Data},
		func() {
			r.ID = id.Bytes
			if page.Records = append(page.Records, r); len(page.Records) == q.Limit {
				page.Next = store.Cursor(fmt.Sprintf("%d:%d", r.At, seq))
			}
		})
	if err != nil {
		return store.Page{}, err
	}
	return page, nil
}

// Counts reads the totals that each commit keeps.
func (s *Store) Counts(ctx context.Context) (map[store.Group]map[string]int, error) {
	var (
		totals = remote.Totals{}
		group  []byte
		state  string
		n      int
	)
	err := s.read(ctx, "SELECT name, state, n FROM @schema.counts", nil, []any{&group, &state, &n}, func() {
		totals.Add(store.Group(group), state, n)
	})
	if err != nil {
		return nil, err
	}
	return totals, nil
}

// Now is the server's clock.
func (s *Store) Now(ctx context.Context) (now time.Time, err error) {
	err = s.read(ctx, "SELECT clock_timestamp()", nil, []any{&now}, func() {})
	return now, err
}
