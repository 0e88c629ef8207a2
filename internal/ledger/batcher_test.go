package ledger

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestALoneCallerSoonStopsWaitingForACrowdThatHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commit = time.Millisecond
		b := newBatcher(func(_ context.Context, in []int) ([]int, error) {
			time.Sleep(commit)
			return slices.Clone(in), nil
		}, true)
		defer b.close()
		call := func(n int) time.Duration {
			began := time.Now()
			if answer, err := b.do(t.Context(), n, nil); answer != n || err != nil {
				t.Errorf("call %d got %d and %v", n, answer, err)
			}
			return time.Since(began) - commit
		}
		if waited := call(0); waited != 0 {
			t.Errorf("the first call waited %s", waited)
		}
		var crowd sync.WaitGroup
		for n := range 2000 {
			crowd.Go(func() { call(n) })
		}
		crowd.Wait()
		var waits []time.Duration
		for n := range 8 {
			waits = append(waits, call(n))
		}
		if waits[0] != maxLinger || waits[7] != 0 {
			t.Errorf("after the crowd, calls waited %v", waits)
		}
	})
}
