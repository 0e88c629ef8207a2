// Package postgres keeps a ledger in one schema of a PostgreSQL database.
//
// Each call is one round trip and one transaction, and leaves nothing on a
// pooled connection, so it works through PgBouncer in transaction mode.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/onceward/onceward/internal/store/dial/remote"
)

// Store is a ledger in PostgreSQL.
type Store struct {
	pool   *pgxpool.Pool
	schema string
	// id tells this ledger from a later one in the same place.
	id                         pgtype.UUID
	needFullPages, needStandby bool
	salvaging                  bool

	writer  int64
	witness remote.Witness
	trust   remote.Latch

	appliedInARow atomic.Int64
}

const (
	connectTimeout = 10 * time.Second
	// callTimeout turns a server that hangs into one that is unavailable.
	callTimeout = 30 * time.Second
)

// Open connects to the database at a postgres:// URL. With create, it makes the ledger's schema if that is missing.
func Open(ctx context.Context, address *url.URL, create bool) (*Store, error) {
	s := &Store{writer: remote.NewWriter()}
	config, err := s.configure(*address)
	if err != nil {
		return nil, err
	}
	if s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	if err = s.explain(s.migrate(ctx, migrations, create)); err == nil {
		_, err = s.Now(ctx) // every call checks the settings and the tables
	}
	if err != nil {
		s.pool.Close()
		return nil, err
	}
	return s, nil
}

var schemaName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// configure takes our options from the URL, and leaves the rest to pgx.
func (s *Store) configure(address url.URL) (*pgxpool.Config, error) {
	options := remote.ReadOptions(&address)
	if s.schema = cmp.Or(options.Take("schema"), "onceward"); !schemaName.MatchString(s.schema) || len(s.schema) > 63 {
		return nil, errors.New("schema= takes up to 63 lower-case letters, digits and underscores, not starting with a digit")
	}
	standby := options.Take("standby")
	if s.needStandby = standby == "required"; standby != "" && !s.needStandby {
		return nil, errors.New("standby= takes only the value required")
	}
	vouched, err := options.TakeVouched("full_page_writes")
	if err != nil {
		return nil, err
	}
	s.needFullPages = len(vouched) == 0
	if s.salvaging, err = options.TakeSalvaging(); err != nil {
		return nil, err
	}
	password, err := options.TakeSecret("password")
	if err != nil {
		return nil, err
	}
	options["target_session_attrs"] = []string{cmp.Or(options.Take("target_session_attrs"), "primary")}
	address.RawQuery = strings.ReplaceAll(url.Values(options).Encode(), "+", "%20")

	config, err := pgxpool.ParseConfig(address.String())
	if bad, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bad.ConnString = "the ledger's URL" // pgx hides only the passwords that it recognises
		return nil, bad
	} else if err != nil {
		return nil, fmt.Errorf("read the ledger's URL: %w", err)
	}
	c := config.ConnConfig
	c.Password = cmp.Or(password, c.Password)
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "onceward")
	c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // binary values, and no named statements
	c.OnNotice = noteAbandonedWait
	return config, nil
}

// Close closes the connections.
func (s *Store) Close() error {
	s.pool.Close()
	return nil
}
