package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"time"

	"github.com/onceward/onceward/internal/ledger"
	"github.com/onceward/onceward/internal/shell"
	"github.com/onceward/onceward/internal/store"
	"github.com/onceward/onceward/internal/store/dial"
	"github.com/onceward/onceward/internal/workflow"
)

// briefPatience is how long a command that a person is waiting on outlasts an unavailable store.
const briefPatience = 10 * time.Second

// where returns the ledger's address, and whether the user named it.
func (a *app) where() (address string, named bool, err error) {
	if address, named, err = dial.Locate(a.address); err != nil {
		err = usage("%v; name one with --ledger", err)
	}
	return address, named, err
}

// shownAddress is the ledger's address with no password.
func (a *app) shownAddress() string {
	address, _, _ := a.where()
	return dial.Redact(address)
}

func (a *app) open(ctx context.Context) (*ledger.Ledger, error) {
	return a.openWith(ctx, ledger.Options{Patience: briefPatience})
}

// openWith opens the ledger for the rest of the command. Only the default one is made on first use.
func (a *app) openWith(ctx context.Context, o ledger.Options) (*ledger.Ledger, error) {
	address, named, err := a.where()
	if a.opened != nil || err != nil {
		return a.opened, err
	}
	o.Create, o.Kinds = o.Create || !named, a.kinds
	if o.Log == nil {
		o.Log = a.notices()
	}
	s, err := dial.Open(ctx, address, o.Create)
	if err == nil {
		spareProcessorFor(s)
		a.opened, err = ledger.Open(ctx, s, o)
	}
	if errors.Is(err, store.ErrNoLedger) {
		return nil, fmt.Errorf("%w at %s.\nCheck the address: on a new ledger, everything would be done again. "+
			"If you do mean to start one, run: onceward ledger init --ledger %s", store.ErrNoLedger, a.shownAddress(), shell.Quote(a.shownAddress()))
	} else if err != nil {
		return nil, fmt.Errorf("open the ledger at %s: %w", a.shownAddress(), err)
	}
	return a.opened, nil
}

// spareProcessorFor makes up for the one that a file's commits hold while they wait for the disk, if that is one of two.
func spareProcessorFor(s store.Store) {
	if store.IsEmbedded(s) && runtime.GOMAXPROCS(0) == 2 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(3)
	}
}

// enter gives a workflow its place in the ledger or, for a preview, shows it that place and writes nothing.
func (a *app) enter(ctx context.Context, def *workflow.Workflow, o ledger.Options, preview bool) (*ledger.Workflow, error) {
	l, err := a.openWith(ctx, o)
	if err != nil {
		return nil, err
	} else if preview {
		return l.Preview(ctx, def, a.test)
	}
	return l.Register(ctx, def, a.test)
}

// enterToAct is enter for a command that will perform steps, and so must know which accounts they go to.
func (a *app) enterToAct(ctx context.Context, def *workflow.Workflow, o ledger.Options, preview bool) (*ledger.Workflow, error) {
	if !preview {
		_ = def.Locate(ctx, def.Steps()...) // what it cannot learn now is asked again before each attempt
	}
	return a.enter(ctx, def, o, preview)
}

// systemUser is the name that decisions are recorded under.
func systemUser() string {
	name := "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	if person := os.Getenv("SUDO_USER"); person != "" && person != name {
		return person + " as " + name
	}
	return name
}

// openExisting never makes the default ledger, since a backup or a check of a new one would reassure falsely.
func (a *app) openExisting(ctx context.Context) (*ledger.Ledger, error) {
	address, _, err := a.where()
	if err != nil {
		return nil, err
	}
	return a.openAt(ctx, address)
}

func (a *app) openAt(ctx context.Context, address string) (*ledger.Ledger, error) {
	given := a.address
	defer func() { a.address = given }()
	a.address = address
	return a.openWith(ctx, ledger.Options{Patience: ledgerPatience})
}

func (a *app) load(path string) (*workflow.Workflow, error) {
	def, err := workflow.Load(path, a.kinds)
	if err != nil {
		return nil, err
	}
	return a.scoped(def)
}

func (a *app) scoped(def *workflow.Workflow) (*workflow.Workflow, error) {
	if a.scope == "" {
		return def, nil
	}
	def, err := def.WithScope(a.scope)
	if err != nil {
		return nil, usageError{err}
	}
	return def, nil
}
