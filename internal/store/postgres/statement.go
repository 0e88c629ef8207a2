package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// statement is a query that one connection runs often, with large arguments.
// [pgx.Conn.Query] would grow a new buffer for them each time, which was nearly half of a run's garbage.
type statement struct {
	*pgconn.StatementDescription
	conn   *pgx.Conn
	buffer []byte
}

// keptBuffer lets a rare batch of large records give its memory back.
const keptBuffer = 1 << 20

// statementOn has the server keep a plan, unless there is a pooler between. That would
// hand the next call to another server process, and gives itself away by making up that process's id.
func statementOn(ctx context.Context, conn *pgx.Conn, query string) (*statement, error) {
	kept := conn.PgConn().CustomData()
	if s, ok := kept[query].(*statement); ok {
		return s, nil
	}
	var process uint32
	if err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&process); err != nil {
		return nil, err
	}
	name := ""
	if process == conn.PgConn().PID() {
		name = query // pgx makes a name from the text
	}
	description, err := conn.Prepare(ctx, name, query)
	if err != nil {
		return nil, err
	}
	s := &statement{StatementDescription: description, conn: conn}
	kept[query] = s
	return s, nil
}

// run scans the one row of the answer. It reads on to the end of the
// transaction, so it reports a commit that fails after the row was sent.
func (s *statement) run(ctx context.Context, arguments []any, targets ...any) error {
	types, values, encoded := s.conn.TypeMap(), make([][]byte, len(arguments)), s.buffer[:0]
	for i, argument := range arguments {
		longer, err := types.Encode(s.ParamOIDs[i], pgtype.BinaryFormatCode, argument, encoded)
		if err != nil {
			return err
		} else if longer != nil { // otherwise it is NULL
			values[i], encoded = longer[len(encoded):], longer
		}
	}
	if cap(encoded) <= keptBuffer {
		s.buffer = encoded
	}
	binary := []int16{pgtype.BinaryFormatCode}
	var result *pgconn.ResultReader
	if s.Name != "" {
		result = s.conn.PgConn().ExecPrepared(ctx, s.Name, values, binary, binary)
	} else {
		result = s.conn.PgConn().ExecParams(ctx, s.SQL, values, s.ParamOIDs, binary, binary)
	}
	_, err := pgx.CollectExactlyOneRow(pgx.RowsFromResultReader(types, result), func(row pgx.CollectableRow) (struct{}, error) {
		return struct{}{}, row.Scan(targets...)
	})
	return err
}
