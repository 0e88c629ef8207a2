// Package storetest is the one suite that every store must pass.
package storetest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/onceward/onceward/internal/store"
)

// Opener connects to one ledger. Each call stands for another process.
type Opener func(create bool) (store.Store, error)

// Run checks a store against its contract. blank returns an opener for a place that holds no ledger yet.
func Run(t *testing.T, blank func(*testing.T) Opener) {
	for name, test := range map[string]func(*testing.T, Opener){
		"a ledger must be made before it is opened": mustExist,
		"making it from many processes at once":     racingCreation,
		"writes are conditional and independent":    conditionalWrites,
		"a rare refusal spoils nothing beside it":   rareRefusals,
		"records outlive their process":             reopening,
		"one of many racing writers wins":           racingWriters,
		"a group is listed in order":                listingGroups,
		"a queue is listed by time":                 listingQueues,
		"counts follow the writes":                  counting,
		"large batches and long listings":           largeBatches,
		"every time has its place in a queue":       extremeTimes,
		"histories are linearizable":                linearizable,
		"the clock and the purge answer":            clockAndPurge,
	} {
		t.Run(name, func(t *testing.T) { test(t, blank(t)) })
	}
}

// ID makes a record's id from a number.
func ID(n int) store.ID {
	sum := sha256.Sum256(fmt.Append(nil, n))
	return store.ID(sum[:16])
}

// Connect opens the store for the length of the test.
func Connect(t testing.TB, open Opener) store.Store {
	t.Helper()
	s := must(open(true))(t)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// At returns an opener for the store at a URL.
func At[S store.Store](t testing.TB, address string, open func(context.Context, *url.URL, bool) (S, error)) Opener {
	u := must(url.Parse(address))(t)
	return func(create bool) (store.Store, error) { return open(t.Context(), u, create) }
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return v
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

var plain = store.Index{Group: "g", State: "a"}

func write(n int, version int64, data string, index, was store.Index) store.Write {
	return store.Write{Record: store.Record{ID: ID(n), Version: version, Data: []byte(data), Index: index}, Was: was}
}

func commit(t *testing.T, s store.Store, writes ...store.Write) []bool {
	t.Helper()
	return must(s.Commit(t.Context(), writes))(t)
}

func list(t *testing.T, s store.Store, q store.Query) []string {
	t.Helper()
	var data []string
	for {
		page := must(s.List(t.Context(), q))(t)
		if len(page.Records) > q.Limit {
			t.Fatalf("a page of %d records is over the limit of %d", len(page.Records), q.Limit)
		}
		for _, r := range page.Records {
			data = append(data, string(r.Data))
		}
		if q.After = page.Next; q.After == "" {
			return data
		}
	}
}

func mustExist(t *testing.T, open Opener) {
	if _, err := open(false); !errors.Is(err, store.ErrNoLedger) {
		t.Fatalf("got %v, want ErrNoLedger", err)
	}
	Connect(t, open)
	equal(t, "close", must(open(false))(t).Close(), nil)
}

func racingCreation(t *testing.T, open Opener) {
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			if s, err := open(true); err != nil || s.Close() != nil {
				t.Error("open:", err)
			}
		})
	}
	wg.Wait()
}

func conditionalWrites(t *testing.T, open Opener) {
	s := Connect(t, open)
	equal(t, "create", commit(t, s, write(1, 0, "one", plain, store.Index{}), write(2, 0, "two", plain, store.Index{})), []bool{true, true})
	equal(t, "mixed batch", commit(t, s,
		write(1, 0, "again", plain, store.Index{}), write(2, 1, "second", plain, plain),
		write(3, 1, "never made", plain, plain), write(4, 0, "four", plain, store.Index{})),
		[]bool{false, true, false, true})
	equal(t, "stale", commit(t, s, write(2, 1, "stale", plain, plain)), []bool{false})
	var got []string
	for _, r := range must(s.Load(t.Context(), []store.ID{ID(3), ID(2), ID(1), ID(2)}))(t) {
		got = append(got, fmt.Sprint(r.Version, " ", string(r.Data)))
	}
	equal(t, "load", got, []string{"0 ", "2 second", "1 one", "2 second"})
	equal(t, "load of nothing", len(must(s.Load(t.Context(), nil))(t)), 0)
}

func reopening(t *testing.T, open Opener) {
	s := must(open(true))(t)
	data := bytes.Repeat([]byte{0, 0xff, '\'', '\n'}, 300_000)
	index := store.Index{Group: "a group/with: {odd} 'marks'", State: "a", Queue: "q", At: 1_800_000_000_000}
	commit(t, s, write(1, 0, string(data), index, store.Index{}))
	equal(t, "close", s.Close(), nil)
	page := must(Connect(t, open).List(t.Context(), store.Query{Group: index.Group, Limit: 5}))(t)
	if want := []store.Record{{ID: ID(1), Version: 1, Data: data, Index: index}}; !reflect.DeepEqual(page.Records, want) {
		t.Fatal("the record came back changed")
	}
}

func racingWriters(t *testing.T, open Opener) {
	const processes, records = 4, 40
	wins := make([][]bool, processes)
	var wg sync.WaitGroup
	for p := range processes {
		s := Connect(t, open)
		wg.Go(func() {
			var writes []store.Write
			for n := range records {
				writes = append(writes, write(n, 0, fmt.Sprint(p), plain, store.Index{}))
			}
			if p%2 == 1 {
				slices.Reverse(writes) // opposite orders must not deadlock
				defer func() { slices.Reverse(wins[p]) }()
			}
			var err error
			if wins[p], err = s.Commit(t.Context(), writes); err != nil {
				t.Error(err)
			}
		})
	}
	if wg.Wait(); t.Failed() {
		return
	}
	s := Connect(t, open)
	for n := range records {
		kept := string(must(s.Load(t.Context(), []store.ID{ID(n)}))(t)[0].Data)
		for p := range processes {
			equal(t, fmt.Sprintf("process %d won record %d", p, n), wins[p][n], kept == fmt.Sprint(p))
		}
	}
	equal(t, "count", must(s.Counts(t.Context()))(t)["g"]["a"], records)
}

func listingGroups(t *testing.T, open Opener) {
	s := Connect(t, open)
	var want []string
	for n := range 25 {
		want = append(want, fmt.Sprint(n))
		commit(t, s, write(n, 0, fmt.Sprint(n), plain, store.Index{}), write(100+n, 0, "other", store.Index{Group: "h", State: "a"}, store.Index{}))
	}
	commit(t, s, write(3, 1, "3", store.Index{Group: "g", State: "b"}, plain))
	equal(t, "oldest first", list(t, s, store.Query{Group: "g", Limit: 7}), want)
	slices.Reverse(want)
	equal(t, "newest first", list(t, s, store.Query{Group: "g", Limit: 5, Newest: true}), want)
	equal(t, "unknown group", list(t, s, store.Query{Group: "none", Limit: 5}), nil)
	if _, err := s.List(t.Context(), store.Query{Group: "g", Limit: 5, After: "nonsense"}); !errors.Is(err, store.ErrBadCursor) {
		t.Fatalf("got %v, want ErrBadCursor", err)
	}
}

func listingQueues(t *testing.T, open Opener) {
	s := Connect(t, open)
	in := func(queue string, at int64) store.Index {
		return store.Index{Group: "g", State: "a", Queue: queue, At: at}
	}
	writes := []store.Write{
		write(1, 0, "30", in("q", 30), store.Index{}), write(2, 0, "10", in("q", 10), store.Index{}),
		write(3, 0, "other queue", in("r", 10), store.Index{}), write(4, 0, "no queue", plain, store.Index{}),
	}
	for n := range 9 {
		writes = append(writes, write(10+n, 0, "20", in("q", 20), store.Index{}))
	}
	commit(t, s, writes...)
	ties := slices.Repeat([]string{"20"}, 9)
	q := store.Query{Group: "g", Queue: "q", Until: math.MaxInt64, Limit: 4}
	equal(t, "all", list(t, s, q), slices.Concat([]string{"10"}, ties, []string{"30"}))
	equal(t, "between", list(t, s, store.Query{Group: "g", Queue: "q", From: 20, Until: 20, Limit: 2}), ties)
	equal(t, "too early", list(t, s, store.Query{Group: "g", Queue: "q", Until: 9, Limit: 2}), nil)
	commit(t, s, write(1, 1, "5", in("q", 5), in("q", 30)), write(2, 1, "left", plain, in("q", 10)), write(3, 1, "40", in("q", 40), in("r", 10)))
	equal(t, "after moves", list(t, s, q), slices.Concat([]string{"5"}, ties, []string{"40"}))
	q.Queue = "r"
	equal(t, "the queue that was left", list(t, s, q), nil)
}

func largeBatches(t *testing.T, open Opener) {
	s := Connect(t, open)
	const records = 4500
	var (
		writes       []store.Write
		ids          []store.ID
		made, queued []string
	)
	for n := range records {
		writes = append(writes, write(n, 0, fmt.Sprint(n), store.Index{Group: "g", Queue: "q", At: int64(records - n)}, store.Index{}))
		ids, made, queued = append(ids, ID(n)), append(made, fmt.Sprint(n)), append(queued, fmt.Sprint(records-1-n))
	}
	equal(t, "an empty batch", len(commit(t, s)), 0)
	commit(t, s, writes[0], writes[records-2])
	applied := commit(t, s, writes...)
	for n, r := range must(s.Load(t.Context(), ids))(t) {
		equal(t, "applied", applied[n], n != 0 && n != records-2)
		equal(t, "load", r, store.Record{ID: ids[n], Version: 1, Data: []byte(made[n])})
	}
	made = slices.Concat(made[:1], made[records-2:records-1], made[1:records-2], made[records-1:])
	equal(t, "the order within a batch", list(t, s, store.Query{Group: "g", Limit: 300}), made)
	equal(t, "the queue", list(t, s, store.Query{Group: "g", Queue: "q", Until: records, Limit: 500}), queued)
}

func extremeTimes(t *testing.T, open Opener) {
	s := Connect(t, open)
	var want []string
	for n, at := range []int64{math.MinInt64, -1, 0, 1 << 60, 1<<60 + 1, math.MaxInt64} {
		index := store.Index{Group: "g", Queue: "q", At: at}
		commit(t, s, write(n, 0, "first", index, store.Index{}))
		commit(t, s, write(n, 1, fmt.Sprint(at), index, index))
		want = append(want, fmt.Sprint(at))
	}
	equal(t, "all", list(t, s, store.Query{Group: "g", Queue: "q", From: math.MinInt64, Until: math.MaxInt64, Limit: 1}), want)
	equal(t, "neighbours", list(t, s, store.Query{Group: "g", Queue: "q", From: 0, Until: 1 << 60, Limit: 9}), want[2:4])
}

func counting(t *testing.T, open Opener) {
	s := Connect(t, open)
	b := store.Index{Group: "g", State: "b"}
	commit(t, s, write(1, 0, "x", plain, store.Index{}), write(2, 0, "x", plain, store.Index{}), write(3, 0, "x", store.Index{Group: "h"}, store.Index{}))
	commit(t, s, write(1, 1, "x", b, plain), write(2, 7, "refused", b, plain))
	equal(t, "counts", must(s.Counts(t.Context()))(t), map[store.Group]map[string]int{"g": {"a": 1, "b": 1}, "h": {"": 1}})
	commit(t, s, write(2, 1, "x", b, plain))
	equal(t, "an emptied state", must(s.Counts(t.Context()))(t)["g"], map[string]int{"b": 2})
}

func clockAndPurge(t *testing.T, open Opener) {
	s := Connect(t, open)
	if now := must(s.Now(t.Context()))(t); time.Since(now).Abs() > time.Minute {
		t.Fatalf("the store's clock says %v", now)
	}
	commit(t, s, write(1, 0, "kept", plain, store.Index{}))
	equal(t, "purge", s.Purge(t.Context()), nil)
	equal(t, "after the purge", list(t, s, store.Query{Group: "g", Limit: 5}), []string{"kept"})
}
