package item

import (
	"cmp"
	"slices"
)

// scheduleErasure starts the retention period when the item is finished, and stops it when it is not.
func (it *Item) scheduleErasure(plan Plan, now Instant) {
	switch finished := it.Finished(); {
	case !finished && it.EraseAt != 0:
		it.EraseAt = 0
		it.note()
	case finished && it.EraseAt == 0 && plan.Retention() > 0 && it.holdsValues():
		it.EraseAt = now.Add(plan.Retention())
		it.note()
	}
}

// holdsValues reports whether erasure would hide anything. It would not hide a part of the key,
// but an item that is not done may have a reason, or a shared step, to erase along with that.
func (it *Item) holdsValues() bool {
	done := it.State() == Done
	readable := func(fs Fields) bool {
		return slices.ContainsFunc(fs, func(f Field) bool { return f.Digest == "" && (!done || !slices.Contains(it.Key, f.Value)) })
	}
	return readable(it.Fields) ||
		slices.ContainsFunc(it.Conflicts, func(c Conflict) bool { return readable(c.Fields) }) ||
		it.find(func(s *Step) bool {
			return s.Output != "" || slices.ContainsFunc(s.Attempts, func(a Attempt) bool { return a.Detail != "" }) ||
				slices.ContainsFunc(s.Lookups, func(l Lookup) bool { return l.Detail != "" })
		}) != nil
}

// Erase drops field values and whatever the destination said, once that is due.
// Keys, receipts, decisions and salted digests stay (invariant 11).
func (it *Item) Erase(salt Salt, now Instant) {
	if it.EraseAt == 0 || now < it.EraseAt {
		return
	}
	it.Salt = cmp.Or(it.Salt, salt)
	it.Fields = it.Fields.erased(it.Salt)
	for i := range it.Conflicts {
		if c := &it.Conflicts[i]; c.Fields != nil {
			c.Fields = c.Fields.erased(it.Salt)
		}
	}
	it.dropDetails()
	it.EraseAt = 0
	it.note()
}

func (it *Item) dropDetails() {
	for i := range it.Steps {
		s := &it.Steps[i]
		s.Reason, s.Output, s.Refusal = "", "", ""
		for j := range s.Attempts {
			s.Attempts[j].Detail = ""
		}
		for j := range s.Lookups {
			s.Lookups[j].Detail = ""
		}
	}
}

// forget leaves only the hashed key, which is the item's id, with its states and decisions.
func (it *Item) forget() {
	it.dropDetails()
	it.Key, it.Fields, it.Conflicts, it.Later = nil, nil, nil, nil
	it.First.DeliveryID, it.EraseAt, it.Forgotten = "", 0, true
	for i := range it.Steps {
		s := &it.Steps[i]
		s.Receipt, s.Fingerprint, s.Foreign = "", Fingerprint{}, nil
		s.Earlier = make([]string, len(s.Earlier))
		for j := range s.Attempts {
			s.Attempts[j].Receipt, s.Attempts[j].ClaimID = "", ""
		}
	}
	for i := range it.Decisions {
		it.Decisions[i].Receipt = ""
	}
}

// Unshare erases what a shared record borrowed from an item that is being
// forgotten. The receipt stays, since other items' later steps use it.
func (it *Item) Unshare(salt Salt, now Instant) {
	if it.eraseEarly(salt, now) {
		it.Key = nil
	}
}

// Abandon erases what a shared record borrowed from an item whose retention has ended. The step may never finish.
func (it *Item) Abandon(by *Item, salt Salt, now Instant) {
	if (it.Parent == by.ID || it.Parent == by.root()) && it.holdsValues() {
		it.eraseEarly(salt, now)
	}
}

// eraseEarly spares the values of an unsettled step. Its lookup needs them, and they are erased in their turn.
func (it *Item) eraseEarly(salt Salt, now Instant) (erased bool) {
	if it.find((*Step).unsettled) != nil {
		return false
	}
	it.EraseAt = now
	it.Erase(salt, now)
	return true
}

// Disown erases the values that a separated item, which is being forgotten, left in its conflict here.
func (it *Item) Disown(child *Item, salt Salt) {
	for i := range it.Conflicts {
		if c := &it.Conflicts[i]; c.Child == child.ID || c.Child == child.root() {
			it.Salt = cmp.Or(it.Salt, salt)
			c.Fields, c.Key = c.Fields.erased(it.Salt), nil
			it.note()
		}
	}
}
