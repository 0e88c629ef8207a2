// Package sqlite keeps a ledger in one file, for any number of processes on one machine.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/onceward/onceward/internal/store"
)

// Store is a ledger in a SQLite file.
type Store struct {
	path string
	file fs.FileInfo
	// readers serve listings, so that a long one never delays a commit.
	readers *sql.DB
	// prepared has the readers' statements, by their text.
	prepared sync.Map
	// writer holds the one writing connection while it is idle.
	writer chan *writer
}

const lockPatience = 30 * time.Second

// Open opens the file at path. With create, a missing or empty file becomes a new ledger.
func Open(ctx context.Context, path string, create bool) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if create {
		if err := touch(path); err != nil {
			return nil, fmt.Errorf("make the ledger: %w", err)
		}
	}
	_, _ = driver.Fdatasync(true) // as durable as fsync, without saving the file's time. Only some systems have it
	s := &Store{path: path, writer: make(chan *writer, 1)}
	if s.file, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, store.ErrNoLedger
	} else if err != nil {
		return nil, err
	}
	w, err := openWriter(ctx, path, create)
	if code(err) == codes.SQLITE_IOERR {
		return nil, explain(err)
	} else if err != nil {
		return nil, err
	}
	s.writer <- w
	if s.readers, err = sql.Open("sqlite", address(path, "busy_timeout(10000)", "query_only(1)")); err != nil {
		return nil, errors.Join(err, w.close())
	}
	s.readers.SetMaxOpenConns(4)
	s.readers.SetMaxIdleConns(4)
	return s, nil
}

// touch makes the file before SQLite does, so that it and the files that SQLite
// keeps beside it are its owner's alone. It must not open a file that exists:
// closing one drops every lock that this process holds on it.
func touch(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		if info, err := os.Stat(path); err != nil || info.Size() > 0 {
			return err
		}
		return os.Chmod(path, 0o600)
	} else if err != nil {
		return err
	}
	return f.Close()
}

func address(path string, pragmas ...string) string {
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	u := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{"mode": {"rw"}, "_pragma": pragmas}.Encode()}
	return u.String()
}

// whenFree repeats a call until no other process holds the lock that it needs.
// SQLite's own wait backs off to 100 ms, which starves a process behind a busy one.
func whenFree(ctx context.Context, call func() error) error {
	for deadline := time.Now().Add(lockPatience); ; {
		err := call()
		if code(err) != codes.SQLITE_BUSY || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
		time.Sleep(50*time.Microsecond + rand.N(time.Millisecond))
	}
}

func code(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code() & 0xff
	}
	return codes.SQLITE_OK
}

// explain marks the failures that may pass.
func explain(err error) error {
	switch code(err) {
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_FULL, codes.SQLITE_PROTOCOL:
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	case codes.SQLITE_IOERR:
		return fmt.Errorf("%w: %w; is its disk full?", store.ErrUnavailable, err)
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		return fmt.Errorf("%w: %w", store.ErrForgot, err)
	}
	return err
}

// checkFile notices a ledger that was deleted or replaced. SQLite would go on writing to the old, nameless one.
func (s *Store) checkFile() error {
	now, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!os.SameFile(s.file, now) || now.Size() == 0) {
		return fmt.Errorf("%w: its file was removed or replaced while in use", store.ErrForgot)
	}
	return err
}

// Embedded answers [store.IsEmbedded].
func (s *Store) Embedded() {}

// Now is this machine's clock.
func (s *Store) Now(context.Context) (time.Time, error) { return time.Now(), nil }

// Close closes the file.
func (s *Store) Close() error {
	w := <-s.writer
	defer func() { s.writer <- w }() // later calls fail on its closed connection instead of waiting
	return errors.Join(s.readers.Close(), w.close())
}
