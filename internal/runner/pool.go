package runner

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/onceward/onceward/internal/item"
	"github.com/onceward/onceward/internal/ledger"
)

const maxBatched = 500

// task is one item for a worker: a row to deliver, or a record to take up.
type task struct {
	record   ledger.Record
	delivery *item.Delivery
	// row is the delivery's place in its list.
	row int
	// recordOnly is set if another worker is already on the item.
	recordOnly bool
	// saved, if set, is called once the delivery is durable or has failed, and ended when the task is over.
	saved, ended func(outcome)
}

// outcome is what a worker made of a task.
type outcome struct {
	task
	visit     *ledger.Visit
	delivered item.Delivered
	// done counts the attempts that succeeded.
	done int
	err  error
}

// pool works on one workflow's items, a bounded number at a time.
type pool struct {
	w       *ledger.Workflow
	control Control
	// finished is called with mu held.
	finished func(outcome)

	// slots bounds the attempts that are begun and not yet recorded.
	slots chan struct{}
	// batching bounds, in their place, those at steps whose connector sends many in one call.
	batching *semaphore.Weighted
	tasks    chan task
	workers  sync.WaitGroup
	// freed is signalled when a task ends.
	freed     chan struct{}
	deadlines deadlines

	mu      sync.Mutex
	changed sync.Cond
	busy    map[item.ID]activity
	// snoozed items are due, but were just seen to be unable to move.
	snoozed map[item.ID]snooze
}

type activity struct {
	tasks      int
	delivering bool
}

func newPool(c Control, w *ledger.Workflow, concurrency int, finished func(outcome)) *pool {
	p := &pool{
		w: w, control: c, finished: finished,
		slots: make(chan struct{}, concurrency), batching: semaphore.NewWeighted(maxBatched), tasks: make(chan task), freed: make(chan struct{}, 1),
		busy: map[item.ID]activity{}, snoozed: map[item.ID]snooze{},
	}
	p.changed.L = &p.mu
	return p
}

// give hands over a task, and reports whether it did before the pool was stopped. It returns
// when there is room for another, so that the giver judges the next by how the last ones went.
func (p *pool) give(t task) bool {
	if !p.takeSlot() || !p.start(t, true) {
		return false
	}
	if len(p.slots) == cap(p.slots) && p.takeSlot() {
		<-p.slots
	}
	return true
}

func (p *pool) takeSlot() bool {
	select {
	case p.slots <- struct{}{}:
		return true
	case <-p.control.Stop.Done():
		return false
	}
}

// offer is give for one who will not wait, for room or for another worker on the same item.
func (p *pool) offer(t task) bool {
	select {
	case p.slots <- struct{}{}:
		return p.start(t, false)
	default:
		return false
	}
}

func (p *pool) start(t task, patient bool) bool {
	p.mu.Lock()
	if p.control.Stop.Err() != nil || !patient && p.busy[t.record.ID].tasks > 0 {
		p.mu.Unlock()
		<-p.slots
		return false
	}
	// Of two rows with one key, the first in the list must be the first delivered.
	for p.busy[t.record.ID].delivering {
		p.changed.Wait()
	}
	others := p.busy[t.record.ID].tasks
	p.busy[t.record.ID] = activity{tasks: others + 1, delivering: t.delivery != nil}
	p.mu.Unlock()
	t.recordOnly = others > 0
	select {
	case p.tasks <- t:
	default:
		p.workers.Go(func() {
			for ok := true; ok; t, ok = <-p.tasks {
				p.do(t)
			}
		})
	}
	return true
}

func (p *pool) do(t task) {
	holdsSlot := true
	release := func() {
		if holdsSlot {
			holdsSlot = false
			<-p.slots
		}
	}
	id, began := t.record.ID, p.w.Ledger().Now()
	o, by := outcome{task: t}, ledger.Visitor{Works: !t.recordOnly}
	if t.delivery == nil {
		o.visit, o.err = p.w.Visit(p.control.keep(), t.record, by)
	} else {
		o.visit, o.delivered, o.err = p.w.Deliver(p.control.keep(), *t.delivery, by, t.record)
		p.note(id, func(a activity) activity { return activity{tasks: a.tasks} })
		if t.saved != nil {
			t.saved(o)
		}
	}
	if v := o.visit; o.err == nil {
		batched := false
		o.err = work(p.control, v, p.deadlines.limit, func() {
			// It only waits for its batch to fill, so it gives up its place. Any later step is due work.
			if _, plan := v.Subject(); plan.Policy(v.Next.Mark.Step).Batched && p.batching.TryAcquire(1) {
				batched, v.Works = true, false
				release()
			}
		}, func(r item.Result) {
			if r.Outcome == item.OutcomeDone {
				o.done++
			}
			// Once the last receipt is in line, the next item's attempt can join the same commit.
			if it, plan := v.Subject(); it == v.Item && endsWith(it, v.Next.Mark.Step, plan) {
				v.Works, v.Queued = false, release
			}
		})
		if batched {
			p.batching.Release(1)
		}
	}
	release()
	p.note(id, func(a activity) activity {
		a.tasks--
		p.snoozeIfStuck(o, began)
		p.finished(o)
		return a
	})
	if signal(p.freed); t.ended != nil {
		t.ended(o)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func endsWith(it *item.Item, step string, plan item.Plan) bool {
	lookup := plan.Policy(step).Lookup
	return it.Steps[len(it.Steps)-1].Name == step && (lookup == nil || !lookup.After)
}

func (p *pool) note(id item.ID, change func(activity) activity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := change(p.busy[id]); a.tasks > 0 {
		p.busy[id] = a
	} else {
		delete(p.busy, id)
	}
	p.changed.Broadcast()
}

func (p *pool) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.busy) == 0
}

func (p *pool) waitIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.busy) > 0 {
		p.changed.Wait()
	}
}

// close waits for the tasks that were given. Holding every slot, it knows that no more are on their way.
func (p *pool) close() {
	for range cap(p.slots) {
		p.slots <- struct{}{}
	}
	close(p.tasks)
	p.workers.Wait()
}

// stopping returns a control that can also be stopped by an error.
func stopping(c Control) (Control, context.CancelCauseFunc) {
	stop, cancel := context.WithCancelCause(c.Stop)
	return Control{Stop: stop, Abort: c.Abort}, cancel
}
