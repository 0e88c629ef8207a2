// Package store is the contract between the ledger and the databases that hold
// it. A store is plain: it loads versioned records, commits conditional writes
// in batches, and lists by a few indexed columns. It knows no rule.
package store

import (
	"context"
	"errors"
	"time"
)

// ID names a record. Its bytes are a hash, so any of them can choose a shard.
type ID [16]byte

// Group is a set of records that are listed and counted together, such as one workflow's items.
type Group string

// Index is what a record can be listed and counted by. The words are the ledger's.
type Index struct {
	// Group never changes.
	Group Group
	State string
	// Queue is empty for a record that nothing waits on. At orders those within one.
	Queue string
	At    int64
}

// Record is one versioned value.
type Record struct {
	ID ID
	// Version is 0 for a record that does not exist, and rises by one with each write.
	Version int64
	Data    []byte
	Index
}

// Write replaces a record if its version is still Record.Version.
type Write struct {
	Record
	// Was is the index at that version, so that a store can keep its indexes and counts without reading it.
	Was Index
}

// Cursor continues a listing. It is printable text, and empty at the start and after the end.
type Cursor string

// Query selects a page of one group.
type Query struct {
	Group Group
	// Queue, if set, selects the records in it whose At is within From and Until
	// inclusive, earliest first. Otherwise all are listed in the order they were made.
	Queue       string
	From, Until int64
	// Newest reverses the order of making.
	Newest bool
	After  Cursor
	Limit  int
}

// Page is part of a listing. It may be short, or even empty, before the end.
type Page struct {
	Records []Record
	Next    Cursor
}

// Store holds one ledger. Every method is safe for concurrent use, from any number of processes.
type Store interface {
	// Load returns the latest committed Version and Data of each id, in order. Index is not filled in.
	Load(ctx context.Context, ids []ID) ([]Record, error)

	// Commit applies each write whose condition holds, and reports which did.
	// Ids are distinct. Each write is atomic with its own index entries and
	// count; the batch need not be. Whatever is reported as applied is durable.
	// After an error any of the writes may have been applied, or may be yet.
	// After a success the caller reuses the slice, but not the Data in it.
	Commit(ctx context.Context, writes []Write) ([]bool, error)

	// List returns records with their indexes. One that does not change while
	// the pages are read appears exactly once. A queue is never served by
	// reading records outside it.
	List(ctx context.Context, q Query) (Page, error)

	// Counts returns how many records each group has in each state, without reading them.
	Counts(ctx context.Context) (map[Group]map[string]int, error)

	// Now reads the one clock that all processes on this store share.
	Now(ctx context.Context) (time.Time, error)

	// Purge removes overwritten data from the store's files, as far as the store allows.
	Purge(ctx context.Context) error

	Close() error
}

// IsEmbedded reports whether a store works in this process, and not on a server. It says so by having the method Embedded.
func IsEmbedded(s Store) bool {
	_, embedded := s.(interface{ Embedded() })
	return embedded
}

var (
	// ErrNoLedger means that nothing was ever set up at the address, or that it was emptied.
	ErrNoLedger = errors.New("there is no ledger")
	// ErrNewerFormat means that a later release has written to the store.
	ErrNewerFormat = errors.New("the ledger was written by a newer Onceward; upgrade this one")
	// ErrUnavailable marks a failure that may pass, so the call is worth repeating.
	ErrUnavailable = errors.New("the ledger is unavailable")
	// ErrForgot means that the store has lost, or is set up to lose, what it was told. Work must stop.
	ErrForgot = errors.New("the ledger cannot be trusted")
	// ErrBadCursor means that a cursor did not come from this listing.
	ErrBadCursor = errors.New("the cursor is not one that this listing gave")
)

// Tally is a change to the number of a group's records in one state.
type Tally struct {
	Group Group
	State string
}

// Tallies sums the changes to Counts that the applied writes make.
func Tallies(writes []Write, applied []bool) map[Tally]int {
	sums := map[Tally]int{}
	for i, w := range writes {
		if !applied[i] {
			continue
		}
		sums[Tally{w.Group, w.State}]++
		if w.Version != 0 {
			sums[Tally{w.Group, w.Was.State}]--
		}
	}
	return sums
}
