package template

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/onceward/onceward/internal/workflow/expression"
)

// What may stand unescaped in the workflow's own text.
const (
	pathBytes  = "/!$&'()*+,;=:@%[]"
	queryBytes = pathBytes + "?"
)

// URL is a template for a URL. No value can choose its scheme, its port or more than one label of its host.
type URL struct {
	// origin is the scheme and authority. A secret in it may bring a path along.
	origin, path, query Template
	whole               Template
	// fixedHost and fixed are set where nothing has to be filled in.
	fixedHost string
	fixed     *url.URL
	hostOf    func(origin string) string
}

// NewURL checks a template as a URL, and escapes each part for its position.
func NewURL(t Template) (*URL, error) {
	u := &URL{hostOf: Remember(hostOf)}
	u.origin, u.path, u.query = SplitURL(t)
	if err := u.escapeOrigin(); err != nil {
		return nil, err
	}
	for _, p := range t {
		if p.Kind == Literal && strings.Contains(p.Text, "#") {
			return nil, errors.New("nothing after a # is sent; write %23 for the sign itself")
		}
	}
	escapeSection(u.path, pathBytes, inPath, asWritten(pathBytes))
	escapeSection(u.query, queryBytes, InQuery, InQuery)
	u.whole = slices.Concat(u.origin, u.path, u.query)
	if u.origin.Constant() {
		if u.fixedHost = u.Host(nil); u.fixedHost == "" {
			return nil, errors.New("the host or port is not valid")
		}
	}
	for _, p := range u.path {
		if _, err := url.PathUnescape(p.Text); p.Kind == Literal && err != nil {
			return nil, errors.New("a % in the path starts no escape; write %25 for the sign itself")
		}
	}
	if u.whole.Constant() {
		var err error
		u.fixed, err = u.Resolve(nil)
		text, _ := u.whole.Text()
		u.whole = Plain(text) // one piece is shown with no copy
		return u, err
	}
	return u, nil
}

// SplitURL cuts a template where the path and the query of a URL begin.
func SplitURL(t Template) (origin, path, query Template) {
	var sections [3]Template
	at := 0
	for i, p := range t {
		for from := 0; p.Kind == Literal && at < 2; from = 0 {
			if scheme := strings.Index(p.Text, "://"); i == 0 && at == 0 && scheme >= 0 {
				from = scheme + len("://")
			}
			// A secret may hold a URL that has its ? already.
			cut := strings.IndexAny(p.Text[from:], [...]string{"/?&", "?"}[at])
			if at == 0 && cut >= 0 && p.Text[from+cut] == '&' && t[0].Kind != Secret {
				cut = strings.IndexAny(p.Text[from:], "/?")
			}
			if cut < 0 {
				break
			}
			if cut += from; cut > 0 {
				sections[at] = append(sections[at], Plain(p.Text[:cut])...)
			}
			if p.Text, at = p.Text[cut:], 2; p.Text[0] == '/' {
				at = 1
			}
		}
		sections[at] = append(sections[at], p)
	}
	return sections[0], sections[1], sections[2]
}

func escapeSection(t Template, keep string, value, secret Escape) {
	for i, p := range t {
		switch p.Kind {
		case Literal:
			t[i].Text = string(AppendPercent(nil, p.Text, keep))
		case Value:
			t[i].Escape = value
		case Secret:
			if t[i].Escape = secret; strings.HasPrefix(p.Text, WithheldPrefix) {
				t[i].Escape = asWritten(keep)
			}
		}
	}
}

// asWritten is for a secret that is a piece of a URL already.
func asWritten(keep string) Escape {
	return EscapeText(func(dst []byte, text string) ([]byte, error) { return AppendPercent(dst, text, keep), nil })
}

var inPath = EscapeText(func(dst []byte, text string) ([]byte, error) {
	if text == "" {
		return nil, errors.New("the value is empty, so the URL would name something else")
	}
	return AppendPercent(dst, text, ""), nil
})

// Show renders the URL with its secrets masked.
func (u *URL) Show(env expression.Env) (string, error) {
	if u.path.Has(Value) {
		path, err := u.path.Render(env, Masked)
		if err != nil {
			return "", err
		}
		for segment := range strings.SplitSeq(path, "/") {
			if segment == "." || segment == ".." {
				return "", errors.New("a value in the URL's path is . or .., so the URL would name something else")
			}
		}
	}
	return u.whole.Render(env, Masked)
}

// Resolve renders the URL for sending. The caller must not change it.
func (u *URL) Resolve(env expression.Env) (*url.URL, error) {
	if u.fixed != nil {
		return u.fixed, nil
	}
	if _, err := u.Show(env); err != nil {
		return nil, err
	}
	origin, err := u.origin.Render(env, Revealed)
	if err != nil {
		return nil, err
	}
	rest, err := u.whole[len(u.origin):].Render(env, Revealed)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(rest, "/") {
		origin = strings.TrimSuffix(origin, "/")
	}
	// The origin must stand alone, or what follows it could become the host.
	if whole, err := url.Parse(origin + rest); err == nil && u.hostOf(origin) != "" {
		return whole, nil
	}
	// The parser's own error would quote the secrets.
	if i := slices.IndexFunc(u.whole, func(p Part) bool { return p.Kind == Secret }); i >= 0 {
		return nil, &SecretError{u.whole[i].Text, "does not make a valid URL that begins with https:// or http://"}
	}
	return nil, errors.New("the URL is not valid")
}
