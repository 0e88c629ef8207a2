package storetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onceward/onceward/internal/store"
)

// model is what a store should hold. A record's data is its number, which is also its time in a queue.
type model struct {
	records map[int]store.Record
	made    []int
}

var modelGroups = []store.Group{"g", "h", "q"} // the last shares its name with a queue

// draw makes a write that applies or, if it is stale, does not.
func (m *model) draw(random *rand.Rand, n int, stale bool) store.Write {
	was := m.records[n]
	index := store.Index{Group: modelGroups[n%3], State: fmt.Sprint(random.IntN(3)), Queue: []string{"", "q", "g"}[random.IntN(3)], At: int64(n)}
	w := write(n, was.Version, fmt.Sprint(n), index, was.Index)
	switch {
	case stale && was.Version != 0 && random.IntN(2) == 0:
		w.Version, w.Was = 0, store.Index{}
	case stale:
		w.Version, w.Was = was.Version+1, store.Index{Group: index.Group, State: "0"}
	default:
		if was.Version == 0 {
			m.made = append(m.made, n)
		}
		m.records[n] = store.Record{Version: was.Version + 1, Index: index}
	}
	return w
}

func (m *model) check(t *testing.T, s store.Store) {
	for _, group := range modelGroups {
		var made, queued []string
		counts := map[string]int{}
		for _, n := range m.made {
			if r := m.records[n]; r.Group == group {
				made = append(made, fmt.Sprint(n))
				counts[r.State]++
			}
		}
		for _, n := range slices.Sorted(slices.Values(m.made)) {
			if r := m.records[n]; r.Group == group && r.Queue == "q" {
				queued = append(queued, fmt.Sprint(n))
			}
		}
		equal(t, "counts", must(s.Counts(t.Context()))(t)[group], counts)
		equal(t, "queue", list(t, s, store.Query{Group: group, Queue: "q", Until: math.MaxInt64, Limit: 50}), queued)
		equal(t, "oldest first", list(t, s, store.Query{Group: group, Limit: 17}), made)
		slices.Reverse(made)
		equal(t, "newest first", list(t, s, store.Query{Group: group, Limit: 17, Newest: true}), made)
	}
}

// rareRefusals catches a store that expects writes to apply after many have, and loses or repeats part of a batch when it is wrong.
func rareRefusals(t *testing.T, open Opener) {
	s, m, random := Connect(t, open), model{records: map[int]store.Record{}}, rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		var writes []store.Write
		var want []bool
		for i, n := range random.Perm(900)[:100] {
			stale := round%7 == 6 && i == round || round >= 56 && i%3 == 0
			writes, want = append(writes, m.draw(random, n, stale)), append(want, !stale)
		}
		equal(t, fmt.Sprint("round ", round), commit(t, s, writes...), want)
	}
	m.check(t, s)
}
