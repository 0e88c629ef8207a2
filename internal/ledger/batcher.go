package ledger

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/onceward/onceward/internal/store"
)

const (
	minBatch, maxBatch = 16, 500
	maxSpares          = 3
	// A batch waits up to maxLinger for its quorum, if that is at least minQuorum. Fewer callers would only be delayed.
	minQuorum, maxLinger = 24, 500 * time.Microsecond
	// callTimeout turns a store that hangs into one that is unavailable.
	callTimeout = 30 * time.Second
)

var errClosed = errors.New("the ledger is closed")

func unavailable(ctx context.Context) error {
	return fmt.Errorf("%w: %w", store.ErrUnavailable, context.Cause(ctx))
}

// batcher turns concurrent single calls into one call to the store. This is
// where speed comes from: the disk sync is shared, never skipped.
type batcher[In, Out any] struct {
	call     func(context.Context, []In) ([]Out, error)
	embedded bool
	mu       sync.Mutex
	waiting  []*batch[In, Out]
	// spares are the inputs of the last batches, emptied, for the next to fill.
	spares [][]In
	// pending counts the calls that have no answer yet, and crowd is the most that it has lately been.
	pending, crowd int
	closed         bool
	wake           chan struct{}
	stopped        chan struct{}
}

type batch[In, Out any] struct {
	in   []In
	out  []Out
	err  error
	done chan struct{}
	// quorate is closed when the batch reaches the size of quorum, if that is set.
	quorum  int
	quorate chan struct{}
}

func newBatcher[In, Out any](call func(context.Context, []In) ([]Out, error), embedded bool) *batcher[In, Out] {
	b := &batcher[In, Out]{call: call, embedded: embedded, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	go b.run()
	return b
}

// do joins the next batch and waits for it. queued, if set, is called once nothing can overtake this call.
func (b *batcher[In, Out]) do(ctx context.Context, in In, queued func()) (out Out, err error) {
	b.mu.Lock()
	if b.closed {
		b.mu.Unlock()
		return out, errClosed
	}
	b.pending++
	b.crowd = max(b.crowd, b.pending)
	if n := len(b.waiting); n == 0 || b.full(b.waiting[n-1]) {
		next := &batch[In, Out]{done: make(chan struct{})}
		if last := len(b.spares) - 1; last >= 0 {
			next.in, b.spares = b.spares[last], b.spares[:last]
		}
		b.waiting = append(b.waiting, next)
		b.signal()
	}
	joined := b.waiting[len(b.waiting)-1]
	i := len(joined.in)
	if joined.in = append(joined.in, in); len(joined.in) == joined.quorum {
		close(joined.quorate)
	}
	b.mu.Unlock()
	if queued != nil {
		queued()
	}
	if gone := ctx.Done(); gone == nil {
		<-joined.done
	} else {
		select {
		case <-joined.done:
		case <-gone:
			return out, unavailable(ctx)
		}
	}
	if joined.err != nil {
		return out, joined.err
	}
	return joined.out[i], nil
}

// full leaves half of the callers out of a call to a server. If all waited on it, nobody would be working meanwhile.
func (b *batcher[In, Out]) full(next *batch[In, Out]) bool {
	return len(next.in) >= maxBatch || !b.embedded && len(next.in) >= max(b.crowd/2, minBatch)
}

func (b *batcher[In, Out]) signal() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *batcher[In, Out]) run() {
	defer close(b.stopped)
	for range b.wake {
		for {
			next, closed := b.take()
			if next == nil && closed {
				return
			} else if next == nil {
				break
			}
			ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
			if next.out, next.err = b.call(ctx, next.in); next.err != nil && ctx.Err() != nil {
				next.err = fmt.Errorf("%w: %w", store.ErrUnavailable, next.err)
			}
			cancel()
			b.finish(next)
		}
	}
}

// take returns the next batch. It may linger, and then yields for as long
// as that makes the batch grow, which costs a lone caller nothing.
func (b *batcher[In, Out]) take() (next *batch[In, Out], closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		return nil, b.closed
	}
	next = b.waiting[0]
	b.linger(next)
	for size := 0; len(next.in) > size && !b.full(next); {
		size = len(next.in)
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
	b.waiting = b.waiting[1:]
	return next, b.closed
}

// linger lets go of the lock until nearly half of the crowd has joined. An embedded
// store's calls take the callers' own processors, so it pays to make fewer of them.
func (b *batcher[In, Out]) linger(next *batch[In, Out]) {
	quorum := min(b.crowd*15/32, maxBatch)
	if !b.embedded || quorum < minQuorum || quorum <= len(next.in) {
		return
	}
	next.quorum, next.quorate = quorum, make(chan struct{})
	b.mu.Unlock()
	select {
	case <-next.quorate:
	case <-time.After(maxLinger):
	}
	if b.mu.Lock(); len(next.in) < quorum/2 {
		b.crowd /= 2 // it has left, and those who stay should not wait for it
	}
}

func (b *batcher[In, Out]) finish(last *batch[In, Out]) {
	defer close(last.done)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending -= len(last.in)
	b.crowd = max(b.pending, b.crowd*63/64)
	if last.err == nil && len(b.spares) < maxSpares { // a call that failed may still be under way
		clear(last.in)
		b.spares = append(b.spares, last.in[:0])
	}
}

func (b *batcher[In, Out]) close() {
	b.mu.Lock()
	b.closed = true
	b.signal()
	b.mu.Unlock()
	<-b.stopped
}
