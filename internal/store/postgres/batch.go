package postgres

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onceward/onceward/internal/store"
	"github.com/onceward/onceward/internal/store/dial/remote"
)

// hash stands for a name in an index, and keeps that narrow.
func hash[T ~string](name T) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// lane names one group's queue.
func lane(group store.Group, queue string) int64 { return hash(group) ^ hash(queue) }

// place is where a record is listed and counted.
type place struct {
	group        store.Group
	state, queue string
}

// batch is writes in the order that commit_batch takes them: first the new records, group by group, and then the rest.
type batch struct {
	writes []store.Write
	// order has the subscripts of writes.
	order []int
}

func newBatch(writes []store.Write) batch {
	order := make([]int, 0, len(writes))
	for i := range writes {
		if writes[i].Version == 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(writes[i].Group, writes[j].Group) })
	for i := range writes {
		if writes[i].Version != 0 {
			order = append(order, i)
		}
	}
	return batch{writes, order}
}

// arrays has three sets. The first says where each group's new records end. The second has the places, with what each
// gains if every write applies. The third has the writes, whose places are subscripts of the second.
func (b batch) arrays() []any {
	var (
		n                    = len(b.order)
		ids, datas           = make(column[pgtype.UUID], n), make(column[bytea], n)
		versions, ats        = make([]int64, n), make(column[pgtype.Int8], n)
		places, formerPlaces = make([]int32, n), make([]int32, n)
		distinct             remote.Numbering[place]
		groups, ends         = []int64{}, []int32{}
	)
	for i, subscript := range b.order {
		w := &b.writes[subscript]
		ids[i], datas[i] = pgtype.UUID{Bytes: w.ID, Valid: true}, w.Data
		versions[i], ats[i] = w.Version, pgtype.Int8{Int64: w.At, Valid: true}
		places[i] = distinct.Of(place{w.Group, w.State, w.Queue})
		switch {
		case w.Version != 0:
			formerPlaces[i] = distinct.Of(place{w.Group, w.Was.State, w.Was.Queue})
		case i > 0 && w.Group == b.writes[b.order[i-1]].Group:
			ends[len(ends)-1]++
		default:
			groups, ends = append(groups, hash(w.Group)), append(ends, int32(i+1))
		}
	}
	var (
		names          column[bytea]
		states, queues []string
		lanes          []int64
		gains          = make([]int32, 1+len(distinct.Values))
	)
	for _, p := range distinct.Values {
		names, states = append(names, bytea(p.group)), append(states, p.state)
		queues, lanes = append(queues, p.queue), append(lanes, lane(p.group, p.queue))
	}
	for i := range n {
		gains[places[i]]++
		gains[formerPlaces[i]]--
	}
	return []any{groups, ends, names, states, queues, lanes, gains[1:], places, formerPlaces, versions, ats, ids, datas}
}

// applied turns the subscripts that commit_batch refused into the answer to Commit.
func (b batch) applied(refused []int32) []bool {
	applied := slices.Repeat([]bool{true}, len(b.order))
	for _, i := range refused {
		applied[b.order[i-1]] = false
	}
	return applied
}

// column is an array that pgx can send with no allocation for each element.
type column[T any] []T

func (c column[T]) Index(i int) any { return &c[i] }
func (c column[T]) IndexType() any  { return new(T) }
func (c column[T]) Dimensions() []pgtype.ArrayDimension {
	return []pgtype.ArrayDimension{{Length: int32(len(c)), LowerBound: 1}}
}

type bytea []byte

func (b *bytea) BytesValue() ([]byte, error) { return *b, nil }
