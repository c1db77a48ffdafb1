package state

import (
	"strconv"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
)

const (
	// verbatim is the kind of an original that is a whole JSON value. No text can name it.
	verbatim redaction.Kind = "json"
	// byPlaceholders stands in the place of a verbatim original's name where none is needed.
	byPlaceholders = "*"
	// maxSkip is how far ahead a typed placeholder may push the numbering.
	maxSkip = 10000
)

// mint is the placeholders of one command. They reach the user only if the command is accepted.
type mint struct {
	*Rules
	u       *User
	episode uint64
	// fromUser says that the text cannot rightly hold a placeholder.
	fromUser bool
	fresh    originals
	issued   map[redaction.Kind]int
	// room is how many bytes of originals may still be added.
	room int
}

// disarm makes sure that a placeholder which arrives as text never comes to mean a value that it did not mean before.
func (m *mint) disarm(s string) string {
	if !m.holds() {
		return s
	}
	return redaction.ReplacePlaceholders(s, func(token string) string {
		kind, n := parsePlaceholder(token)
		if !m.redactor.Knows(kind) {
			return token
		}
		last := m.last(kind)
		_, held := m.value(token)
		switch {
		case n > last && n <= last+maxSkip:
			m.skipTo(kind, n)
			return token
		case n > last, m.fromUser && held:
			return m.next(kind)
		default:
			return token
		}
	})
}

func (m *mint) value(token string) (string, bool) {
	if value, ok := m.fresh.value(m.episode, token); ok {
		return value, true
	}
	return m.u.original(m.episode, token)
}

// replace gives a value its placeholder, the same one for as long as the session is open.
func (m *mint) replace(kind redaction.Kind, value string) string {
	if !m.holds() {
		return redaction.Mask(kind)
	}
	key := valueKey{m.episode, kind, redaction.Canonical(kind, value)}
	if token, ok := m.u.originals.byValue[key]; ok {
		if _, issued := m.u.original(m.episode, token); issued {
			return token
		}
	}
	if token, ok := m.fresh.byValue[key]; ok {
		return token
	}
	held := original{Episode: m.episode, Token: m.next(kind), Value: strings.Clone(value)}
	if held.size() <= m.room {
		m.room -= held.size()
		m.fresh.add(held)
	}
	return held.Token
}

func (m *mint) last(kind redaction.Kind) int { return max(m.issued[kind], m.u.Issued[kind]) }

func (m *mint) next(kind redaction.Kind) string {
	m.skipTo(kind, m.last(kind)+1)
	return redaction.Placeholder(kind, m.issued[kind])
}

func (m *mint) skipTo(kind redaction.Kind, n int) {
	if m.issued == nil {
		m.issued = map[redaction.Kind]int{}
	}
	m.issued[kind] = n
}

// store gives the user the originals of an accepted command, and reports whether there were any.
func (m *mint) store() bool {
	for _, held := range m.fresh.byToken {
		m.u.originals.add(held)
	}
	return len(m.fresh.byToken) > 0
}

func (u *User) issue(issued map[redaction.Kind]int) {
	for kind, n := range issued {
		if u.Issued == nil {
			u.Issued = map[redaction.Kind]int{}
		}
		u.Issued[kind] = max(u.Issued[kind], n)
	}
}

// parsePlaceholder takes [EMAIL_1] apart. A number too long to read counts as very large.
func parsePlaceholder(token string) (redaction.Kind, int) {
	at := strings.LastIndexByte(token, '_')
	if at < 1 {
		return "", 0
	}
	n, _ := strconv.Atoi(token[at+1 : len(token)-1])
	return redaction.Kind(token[1:at]), n
}

// restore puts real values back into text, or into the strings of
// a JSON value. It reports whether any placeholder had no value.
func (r *Rules) restore(text string, inJSON bool, valueOf func(token string) (string, bool)) (restored string, unheld bool) {
	room := maxEventBytes
	restored = redaction.ReplacePlaceholders(text, func(token string) string {
		value, ok := valueOf(token)
		if room -= len(value); !ok || room < 0 {
			kind, _ := parsePlaceholder(token)
			unheld = unheld || r.redactor != nil && r.redactor.Knows(kind)
			return token
		}
		if inJSON {
			quoted := events.AppendString(nil, value)
			return string(quoted[1 : len(quoted)-1])
		}
		return value
	})
	return restored, unheld
}
