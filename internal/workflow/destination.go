package workflow

import (
	"context"
	"regexp"
	"time"

	"github.com/onceward/onceward/internal/item"
	"github.com/onceward/onceward/internal/workflow/template"
)

// LocatePatience bounds the wait for a service to say whose its credentials are.
const LocatePatience = 10 * time.Second

// Destination is where a step goes, with the environment as it is now. An account is part of it once it has been located.
func (w *Workflow) Destination(step string) item.Destination {
	if s := w.step(step); s != nil && s.action.Host != nil {
		return item.DestinationAt(s.action.Host(), s.place())
	}
	return ""
}

func (s *step) place() string {
	if s.action.Place == nil {
		return string(modeOf(s.sends.modes))
	}
	return s.action.Place()
}

// markedKey matches the start of a key that says which mode it is for, such as sk_test_… or live_….
var markedKey = regexp.MustCompile(`^(?:\w+ )?(?:[a-z]+_)?(?:(test|sandbox)|live|prod|production)_`)

// mode tells apart the test and live data that many services keep on one host. It is empty if no key says.
type mode string

const testMode, liveMode, mixedMode mode = "test-mode", "live-mode", "mixed-mode"

// modeReader gives the mode that a key names now.
func modeReader(key func() string) func() mode {
	named := template.Remember(func(key string) mode {
		switch mark := markedKey.FindStringSubmatch(key); {
		case mark == nil:
			return ""
		case mark[1] == "":
			return liveMode
		}
		return testMode
	})
	return func() mode { return named(key()) }
}

func modeOf(keys []func() mode) (all mode) {
	for _, read := range keys {
		if m := read(); all == "" {
			all = m
		} else if m != "" && m != all {
			return mixedMode
		}
	}
	return all
}

// HasAccount reports whether the step's credentials choose where it goes, so that only its service can say.
func (w *Workflow) HasAccount(step string) bool {
	s := w.step(step)
	return s != nil && s.action.Locate != nil
}

// LocateError means that a service could not be asked which account a step's credentials belong to.
type LocateError struct {
	Step string
	// Result is how an attempt that needed the answer ends. It certainly did nothing.
	item.Result
}

func (e *LocateError) Error() string {
	return "could not learn which account step " + e.Step + " goes to: " + e.Detail
}

// Locate asks the steps' services for their accounts, unless this process has asked before.
// It tries them all, and returns the first [*LocateError].
func (w *Workflow) Locate(ctx context.Context, steps ...string) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, LocatePatience)
	defer cancel()
	for _, name := range steps {
		if !w.HasAccount(name) {
			continue
		}
		r := w.step(name).action.Locate(ctx)
		if r.Outcome == item.OutcomeDone || failure != nil {
			continue
		}
		if r.Outcome != item.OutcomeBlocked {
			r.Outcome = item.OutcomeRetry
		}
		r.Detail = oneLine(w.secrets.scrubber(HTTP, nil).text(r.Detail), maxDetail)
		failure = &LocateError{name, r}
	}
	return failure
}
