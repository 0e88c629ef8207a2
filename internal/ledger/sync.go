package ledger

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onceward/onceward/internal/item"
)

// locks lets one goroutine at a time work on a record. Conditional writes make
// races safe without it; it only spares a busy record from a storm of retries.
type locks struct {
	mu   sync.Mutex
	held map[item.ID][]chan struct{}
}

func (l *locks) lock(ctx context.Context, id item.ID) error {
	l.mu.Lock()
	if l.held == nil {
		l.held = map[item.ID][]chan struct{}{}
	}
	line, held := l.held[id]
	if !held {
		l.held[id] = nil
		l.mu.Unlock()
		return nil
	}
	turn := make(chan struct{})
	l.held[id] = append(line, turn)
	l.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		go func() {
			<-turn
			l.unlock(id)
		}()
		return unavailable(ctx)
	}
}

func (l *locks) unlock(id item.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if line := l.held[id]; len(line) > 0 {
		l.held[id] = line[1:]
		close(line[0])
	} else {
		delete(l.held, id)
	}
}

// Staleness is the longest that a process acts on an old copy of a switch, such
// as a pause. Whoever throws one waits this long before saying that it is done.
const Staleness = 200 * time.Millisecond

// readAhead is the age at which one caller reads again, so that the others need not stop and wait.
const readAhead = Staleness * 7 / 8

// cached is a value from the store. get gives none that is Staleness old, unless the store always takes longer than that to answer.
type cached[T any] struct {
	read    func(context.Context) (T, error)
	latest  atomic.Pointer[reading[T]]
	reading chan struct{}
	// slow counts the reads in a row that took longer than Staleness.
	slow int
}

// slowReads in a row mean that the store is simply far away, and asking again will not help.
const slowReads = 4

type reading[T any] struct {
	value T
	began time.Time
}

func newCached[T any](read func(context.Context) (T, error)) *cached[T] {
	c := &cached[T]{read: read, reading: make(chan struct{}, 1)}
	c.latest.Store(&reading[T]{})
	return c
}

// peek gives the latest value, however old.
func (c *cached[T]) peek() T { return c.latest.Load().value }

// expire makes the next get read again.
func (c *cached[T]) expire() {
	c.reading <- struct{}{}
	c.latest.Store(&reading[T]{value: c.peek()})
	<-c.reading
}

func (c *cached[T]) get(ctx context.Context) (T, error) {
	asked := time.Now()
	r := c.latest.Load()
	if age := Elapsed(r.began, asked); age < readAhead || age < Staleness && len(c.reading) > 0 {
		return r.value, nil
	}
	select {
	case c.reading <- struct{}{}:
		defer func() { <-c.reading }()
	case <-ctx.Done():
		return c.peek(), unavailable(ctx)
	}
	if r := c.latest.Load(); r.began.After(asked) || Elapsed(r.began, time.Now()) < readAhead {
		return r.value, nil
	}
	for {
		began := time.Now()
		value, err := c.read(ctx)
		if err != nil {
			return value, err
		}
		// An answer that was held up is old on arrival. If it has the store's time, leases would end early by as much.
		if Elapsed(began, time.Now()) < Staleness {
			c.slow = 0
		} else if c.slow++; c.slow < slowReads {
			continue
		}
		c.latest.Store(&reading[T]{value, began})
		return value, nil
	}
}

// Elapsed is the longer of the times between two readings by the monotonic and
// the wall clock. The first stops while a machine sleeps, and the second can be set back.
func Elapsed(from, to time.Time) time.Duration {
	return max(to.Sub(from), to.Round(0).Sub(from.Round(0)))
}
