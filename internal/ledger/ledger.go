// Package ledger is the durable record. Each operation loads a record, applies
// a rule from package item, and commits the result with a conditional write;
// concurrent operations share one commit.
//
// Every door uses the same few operations: [Workflow.Deliver] or
// [Workflow.Visit] to reach an item, the methods of [Visit] to move it, and
// [Workflow.Decide] for people.
package ledger

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/onceward/onceward/internal/item"
	"github.com/onceward/onceward/internal/store"
	"github.com/onceward/onceward/internal/workflow"
)

// Options are what a process brings to a ledger.
type Options struct {
	// Create starts a ledger if the store holds none.
	Create bool
	// Kinds compile the workflow versions that items are pinned to.
	Kinds workflow.Kinds
	// Patience is how long an operation keeps trying while the store is unavailable.
	Patience time.Duration
	Log      *slog.Logger
	// Random supplies the ids of attempts and decisions. It defaults to the system's secure source.
	Random func() uint64
}

// Ledger is one process's handle on the record.
type Ledger struct {
	store   store.Store
	options Options
	commits *batcher[store.Write, bool]
	loads   *batcher[store.ID, store.Record]
	locks   locks
	header  *cached[headerNow]
	access  *cached[map[secretHash]Access]
	outage  atomic.Bool
	// totals stands in for the store's counts while manyGroups is set.
	totals     *cached[counts]
	manyGroups atomic.Bool
	// stalled counts the calls that are waiting for the store. A full disk still answers reads, and they end no outage.
	stalled atomic.Int64
}

var (
	// ErrSealed means that the ledger was copied, and only the copy may be used.
	ErrSealed = errors.New("this ledger is sealed")
	// ErrUnavailable marks a failure that may pass. A write that ends with it may still be applied.
	ErrUnavailable = store.ErrUnavailable
	// ErrForgot means that the ledger has lost something, and work must stop.
	ErrForgot = store.ErrForgot
	// ErrBadCursor means that a cursor did not come from this listing.
	ErrBadCursor = store.ErrBadCursor
)

// Open starts using a store, which the ledger then owns.
func Open(ctx context.Context, s store.Store, options Options) (*Ledger, error) {
	l := attach(s, options)
	h, err := l.header.get(ctx)
	if errors.Is(err, store.ErrNoLedger) && options.Create {
		h, err = l.create(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	if h.Gap != nil {
		l.options.Log.Warn(h.Gap.Notice())
	}
	return l, nil
}

// attach makes a handle on a store that may hold no ledger yet.
func attach(s store.Store, options Options) *Ledger {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.Random == nil {
		options.Random = secureRandom
	}
	l := &Ledger{store: s, options: options}
	l.commits = newBatcher(l.commitUnderHeader, store.IsEmbedded(s))
	l.loads = newBatcher(s.Load, false)
	l.header, l.access, l.totals = newCached(l.readHeader), newCached(l.readAccess), newCached(l.counts)
	return l
}

func secureRandom() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // it never fails
	return binary.LittleEndian.Uint64(b[:]) | 1
}

// Now reads the store's clock, carried forward on ours. Leases and settle
// times are all on that one clock, so machines need not agree about the time.
func (l *Ledger) Now() item.Instant {
	h := l.header.peek()
	return item.At(h.there.Add(time.Since(h.here)))
}

// Log is where this process tells its user what it notices.
func (l *Ledger) Log() *slog.Logger { return l.options.Log }

// Ready reports why the ledger cannot take work now, if it cannot.
func (l *Ledger) Ready(ctx context.Context) error {
	if err := l.writable(ctx); err != nil || !l.outage.Load() {
		return err
	}
	return store.ErrUnavailable
}

// Close waits for commits under way and closes the store.
func (l *Ledger) Close() error {
	l.commits.close()
	l.loads.close()
	return l.store.Close()
}

// patiently repeats a call while the store is unavailable.
func (l *Ledger) patiently(ctx context.Context, call func() error) error {
	var giveUp time.Time
	var stalled int64
	defer func() {
		if stalled > 0 {
			l.stalled.Add(-1)
		}
	}()
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := call()
		if !errors.Is(err, store.ErrUnavailable) {
			if err == nil && l.outage.Load() && l.stalled.Load() == stalled && l.outage.Swap(false) {
				l.options.Log.Info("the ledger is available again")
			}
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(l.options.Patience)
		}
		if delay > 100*time.Millisecond && stalled == 0 {
			stalled = 1
			l.stalled.Add(1)
		}
		if stalled > 0 && !l.outage.Swap(true) {
			l.options.Log.Warn("nothing new will start until the ledger is back", "cause", err)
		}
		if time.Now().After(giveUp) || Sleep(ctx, delay) != nil {
			return err
		}
	}
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
