package template

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/onceward/onceward/internal/workflow/expression"
)

var inHost = EscapeText(func(dst []byte, text string) ([]byte, error) {
	const maxLabel = 63
	if text == "" || len(text) > maxLabel || strings.ContainsFunc(text, func(r rune) bool { return r > 'z' || r != '-' && !isAlphanumeric(byte(r)) }) {
		return nil, errors.New("a value in a host name may hold only letters, digits and hyphens")
	}
	return append(dst, text...), nil
})

func (u *URL) escapeOrigin() error {
	if len(u.origin) == 0 || u.origin[0].Kind != Secret && (u.origin[0].Kind != Literal || !hasScheme(u.origin[0].Text)) {
		return errors.New("a URL must begin with https://, http:// or a ${VARIABLE} that does; a value cannot choose the host")
	}
	u.origin = u.origin.Escaped(InText)
	host := u.hostStart()
	for i, p := range u.origin {
		switch {
		case p.Kind == Value && (i < host || u.origin[0].Kind == Secret):
			return errors.New("a value cannot be part of the scheme, user or host here; put a / before it")
		case p.Kind == Value:
			u.origin[i].Escape = inHost
		case i > 0 && i < host && !strings.HasPrefix(p.Text, WithheldPrefix):
			u.origin[i].Escape = InQuery
		}
	}
	return checkLabel(u.origin)
}

// hostStart is the index of the part in which the user and password end.
func (u *URL) hostStart() int {
	for i, p := range slices.Backward(u.origin) {
		if p.Kind == Literal && strings.Contains(p.Text, "@") {
			return i
		}
	}
	return 0
}

func hasScheme(text string) bool {
	text = strings.ToLower(text)
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// checkLabel makes sure that values stand in one label, within a domain that the file fixes.
func checkLabel(origin Template) error {
	first := slices.IndexFunc(origin, func(p Part) bool { return p.Kind == Value })
	if first < 0 {
		return nil
	}
	refusal := errors.New("a value may fill only one label of a host within a fixed domain, as in https://{{ shop }}.example.com")
	for i := first; i < len(origin); i++ {
		p := origin[i]
		if p.Kind == Value || p.Kind == Literal && !strings.ContainsAny(p.Text, ".:") {
			continue
		}
		rest := origin[i:]
		name, _, _ := strings.Cut(strings.ToLower(rest.Source()), ":")
		_, domain, dotted := strings.Cut(name, ".")
		if p.Kind == Secret || rest.Has(Value) || !dotted {
			return refusal
		}
		if rest.Has(Secret) {
			return nil
		}
		domain = strings.TrimSuffix(domain, ".")
		suffix, listed := publicsuffix.PublicSuffix(domain)
		if !strings.Contains(domain, ".") || listed && suffix == domain || strings.Trim(suffix, "0123456789") == "" {
			return refusal
		}
		return nil
	}
	return refusal
}

// Host returns host[:port] with the environment applied, or "" if a variable is
// not set. With a nil env, values stay as the file has them.
func (u *URL) Host(env expression.Env) string {
	if u.fixedHost != "" {
		return u.fixedHost
	}
	origin, host := slices.Clone(u.origin), u.hostStart()
	var restore []string
	for i, p := range origin {
		switch {
		case p.Kind == Secret && i > 0 && i < host:
			origin[i] = Plain("user")[0] // the host is known without the password
		case p.Kind == Value && env == nil:
			stand := "0value" + strings.Repeat("x", i) + "0"
			origin[i], restore = Plain(stand)[0], append(restore, stand, "{{ "+p.Text+" }}")
		}
	}
	text, err := origin.Render(env, Revealed)
	if err != nil {
		return ""
	}
	if restore == nil {
		return u.hostOf(text)
	}
	return strings.NewReplacer(restore...).Replace(hostOf(text))
}

func hostOf(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || !hasScheme(text) || parsed.Hostname() == "" {
		return ""
	}
	usual := ":80"
	if parsed.Scheme == "https" {
		usual = ":443"
	}
	return strings.TrimSuffix(strings.ToLower(parsed.Host), usual)
}
