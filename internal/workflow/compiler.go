package workflow

import (
	"fmt"

	"github.com/onceward/onceward/internal/workflow/expression"
	"github.com/onceward/onceward/internal/workflow/template"
)

// Compiler turns settings into templates, and notes the fields and secrets that
// they use. It keeps the first mistake and carries on, so a kind need not check
// for errors: nothing that is compiled after a mistake is ever run.
type Compiler struct {
	w       *Workflow
	mistake *Error
	// withholds is set while a file is read, whose typed credentials must stay out of its pinned form.
	withholds bool

	// step is the one being compiled, and role what the fields named now are for.
	step *step
	role role
	// answer and match add the names of a reply, and of one of a lookup's matches.
	answer Protocol
	match  bool
	used   usage
	// refHeader is the step's idempotency header, until its action takes it.
	refHeader Text
}

// usage is what an action or a lookup has named.
type usage struct {
	fields          []*field
	ref, key, scope bool
	// advisers are the model steps whose answers it takes.
	advisers []*step
	// modes has one for each secret that is a key or a password.
	modes []func() mode
}

// Fail records a mistake, as made by a setting's Errorf.
func (c *Compiler) Fail(mistake *Error) {
	if c.mistake == nil {
		c.mistake = mistake
	}
}

// check records an error about a setting.
func (c *Compiler) check(t Text, err error) {
	switch {
	case err == nil:
	case t.Name == "":
		c.Fail(t.Errorf("%v", err))
	default:
		c.Fail(t.Errorf("`%s`: %v", t.Name, err))
	}
}

// Dir is the workflow's folder. It is empty if there is no file, or for a stored version whose folder is not known.
func (c *Compiler) Dir() string { return c.w.Dir }

// UsesRef notes that the destination gets the ref other than through a template.
func (c *Compiler) UsesRef() { c.used.ref = true }

// UsesKey notes that the destination gets the whole key other than through a template.
func (c *Compiler) UsesKey() { c.used.key = true }

// RefHeader returns the header that the step's `idempotency` puts the ref in, if any. The action must then send it.
func (c *Compiler) RefHeader() Text {
	header := c.refHeader
	c.refHeader = Text{}
	return header
}

// expr compiles a setting that is an expression. It returns nil if the setting is not given.
func (c *Compiler) expr(t Text) *expression.Expr {
	if !t.IsSet() {
		return nil
	}
	// People wrap a whole condition in {{ }} out of habit.
	if pieces, _ := template.Parse(t.Value, template.ValuesOnly); len(pieces) == 1 {
		t.Value = pieces[0].Text
	}
	e, err := expression.Compile(t.Value, expression.Scope{Bind: c.bind, Spec: c.w.spec})
	c.check(t, err)
	return e
}

// answerExpr compiles an expression that also sees a reply.
func (c *Compiler) answerExpr(t Text, protocol Protocol) *expression.Expr {
	c.answer = protocol
	defer func() { c.answer = NoProtocol }()
	return c.expr(t)
}

// Template compiles a setting whose values and secrets are all escaped alike.
func (c *Compiler) Template(t Text, escape template.Escape) template.Template {
	return c.compileParts(t, c.parse(t)).Escaped(escape)
}

// Secret is [Compiler.Template] for a setting that is a credential. What is
// typed into it stays out of the pinned form.
func (c *Compiler) Secret(t Text, escape template.Escape) template.Template {
	return c.compileParts(t, c.withholdValue(t, c.parse(t))).Escaped(escape)
}

// Named is [Compiler.Secret] if the setting's own name suggests a credential,
// as `password` does, and otherwise withholds only a credential within the text.
func (c *Compiler) Named(t Text, escape template.Escape) template.Template {
	if NamesCredential(t.Name) {
		return c.Secret(t, escape)
	}
	return c.compileParts(t, c.withholdWithin(t, "", namesKey(t.Name))).Escaped(escape)
}

// Header compiles the value of the header that the setting is named after.
func (c *Compiler) Header(t Text) template.Template {
	switch {
	case lastWord(t.Name) == "cookie":
		return c.Secret(t, template.InCookie)
	case namesKey(t.Name):
		return c.Secret(t, template.InHeader)
	}
	return c.Named(t, template.InHeader)
}

// URL compiles a URL. With secret set, all of it past the host is a credential.
func (c *Compiler) URL(t Text, secret bool) *template.URL {
	parts := c.compileParts(t, c.withholdURL(t, c.parse(t), secret))
	origin, _, _ := template.SplitURL(parts)
	if chooses, _ := c.ModelText(origin); chooses {
		c.Fail(t.Errorf("a model's answer cannot choose a host").Suggest("Write a step for each host, and route with `when`."))
	}
	u, err := template.NewURL(parts)
	if c.check(t, err); c.mistake != nil {
		return &template.URL{}
	}
	c.w.secrets.hosts = append(c.w.secrets.hosts, func() string { return u.Host(nil) })
	return u
}

func (c *Compiler) parse(t Text) template.Template {
	syntax := template.WithSecrets
	if c.w.Path == "" && c.w.Pinned == nil {
		syntax = template.ValuesOnly
	}
	pieces, err := template.Parse(t.Value, syntax)
	c.check(t, err)
	parts := make(template.Template, len(pieces))
	for i, piece := range pieces {
		parts[i].Piece = piece
	}
	return parts
}

func (c *Compiler) compileParts(t Text, parts template.Template) template.Template {
	for i, p := range parts {
		switch p.Kind {
		case template.Secret:
			parts[i].Read = c.w.secrets.reader(p.Text)
			if isCredential(t.Name, p.Text) {
				c.used.modes = append(c.used.modes, modeReader(parts[i].Read))
			}
		case template.Value:
			var err error
			if parts[i].Expr, err = expression.Compile(p.Text, expression.Scope{Bind: c.bind, Spec: c.w.spec}); err != nil {
				c.check(t, fmt.Errorf("{{ %s }}: %w", p.Text, err))
			}
		}
	}
	return parts
}

// CheckName refuses a name that would not be safe in a URL, a file name or a command line.
func CheckName(name string) error {
	const maxName = 64
	ok := name != "" && len(name) <= maxName
	for i, r := range name {
		ok = ok && ('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || i > 0 && (r == '-' || r == '_' || r == '.'))
	}
	if !ok {
		return fmt.Errorf("%q cannot be a name; use up to %d letters, digits, hyphens, underscores and dots, starting with a letter or a digit", name, maxName)
	}
	return nil
}

// finish returns the first mistake, or else readies the workflow for use.
func (c *Compiler) finish() *Error {
	if c.mistake == nil {
		c.w.orderFields()
	}
	return c.mistake
}
