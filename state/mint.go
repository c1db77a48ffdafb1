package state

import (
	"strings"

	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
)

// maxSkip is how far ahead a typed placeholder may push the numbering.
const maxSkip = 10000

// mint gives out the placeholders of one command. They reach the user only if the command is accepted.
type mint struct {
	*Rules
	known values
	// context helps to find values in the command's text.
	context redaction.Context
	// question is what the assistant said before a user's turn.
	question string
	// hasEpisode says that the command goes to an open session, whose close can end a value.
	hasEpisode bool
	// fromUser says that the text cannot rightly hold a placeholder.
	fromUser bool
	fresh    originals
	issued   map[redaction.Kind]int
	// used are the known placeholders that the command holds.
	used map[string]bool
	// room is how many bytes of originals may still be added.
	room int
}

// keepsOriginals reports whether values become placeholders, and not masks.
func (r *Rules) keepsOriginals() bool {
	return r.settings.Privacy.Redaction == settings.RedactionPlaceholder
}

func (m *mint) Last(kind redaction.Kind) int { return max(m.issued[kind], m.known.Last(kind)) }

func (m *mint) Value(token string) (string, bool) {
	if held, ok := m.fresh.byToken[token]; ok {
		return held.Value, true
	}
	return m.known.Value(token)
}

// text redacts with placeholders.
func (m *mint) text(s string) string {
	if s == "" {
		return s
	}
	return m.redactor.TextIn(m.context, m.disarm(s), m.replace)
}

// mask redacts text whose values nobody will need again. It makes no new placeholder, and
// where there are placeholders no mask either, which a model would take for one.
func (m *mint) mask(s string) string {
	if s == "" || !m.keepsOriginals() {
		return m.Rules.mask(s)
	}
	return m.redactor.TextIn(redaction.Context{Names: m.context.Names}, m.kinds.Retire(s, m), func(kind redaction.Kind, value string) string {
		if token, ok := m.find(m.keyOf(kind, value)); ok {
			return token
		}
		return placeholders.Gone(kind)
	})
}

// disarm makes sure that a placeholder which arrives as text never comes to mean a value that it did not mean before.
func (m *mint) disarm(s string) string {
	if !m.keepsOriginals() {
		return s
	}
	return m.kinds.Each(s, func(token string, kind redaction.Kind) string {
		_, n := placeholders.Parse(token)
		last := m.Last(kind)
		_, held := m.Value(token)
		switch {
		case n > last && n <= last+maxSkip:
			m.skipTo(kind, n)
		case n > last, m.fromUser && held:
			return m.next(kind)
		case held:
			m.use(token)
		}
		return token
	})
}

func (m *mint) keyOf(kind redaction.Kind, value string) valueKey {
	key := valueKey{kind: kind, value: redaction.Canonical(kind, value)}
	if endsWithEpisode(kind) {
		key.episode = m.known.episode
	}
	return key
}

func (m *mint) find(key valueKey) (string, bool) {
	if token, ok := m.known.u.originals.byValue[key]; ok && m.known.u.issued(token) {
		return token, true
	}
	token, ok := m.fresh.byValue[key]
	return token, ok
}

// replace gives a value its placeholder, the same one for as long as the value is kept.
func (m *mint) replace(kind redaction.Kind, value string) string {
	if !m.keepsOriginals() {
		return redaction.Mask(kind)
	}
	if token := m.keep(kind, value); token != "" {
		return token
	}
	return placeholders.Gone(kind)
}

// keep returns the placeholder of a value, or "" if it cannot be kept.
func (m *mint) keep(kind redaction.Kind, value string) string {
	key := m.keyOf(kind, value)
	if token, ok := m.find(key); ok {
		m.use(token)
		return token
	}
	held := original{Episode: key.episode, Token: m.next(kind), Value: strings.Clone(value)}
	if held.size() > m.room || endsWithEpisode(kind) && !m.hasEpisode {
		return ""
	}
	m.room -= held.size()
	m.fresh.add(held)
	return held.Token
}

// keepExact names an original for a text that restoring its redacted form does not give back, as
// where a number became a string or a value was spelt a second way. It is "" if none is needed.
func (m *mint) keepExact(restored, want string) string {
	if restored == want || !m.keepsOriginals() {
		return ""
	}
	return m.keep(verbatim, want)
}

func (m *mint) use(token string) {
	if m.used == nil {
		m.used = map[string]bool{}
	}
	m.used[token] = true
}

func (m *mint) next(kind redaction.Kind) string {
	m.skipTo(kind, m.Last(kind)+1)
	return redaction.Placeholder(kind, m.issued[kind])
}

func (m *mint) skipTo(kind redaction.Kind, n int) {
	if m.issued == nil {
		m.issued = map[redaction.Kind]int{}
	}
	m.issued[kind] = n
}

// storeOriginals gives the user the real values of a new command. A replay gets them
// from [User.SetOriginals], since no entry holds them.
func (a *applier) storeOriginals(m *mint) {
	u, now := a.u, a.e.At
	stale := u.originals.unchecked
	for token := range m.used {
		held, ok := u.originals.byToken[token]
		stale = stale || ok && now-held.Used > a.valueLife.step
	}
	u.originals.unchecked = false
	changed := stale && u.originals.revise(func(held *original) bool {
		if held.Used == 0 || m.used[held.Token] {
			held.Used = now
		}
		return u.issued(held.Token)
	})
	for _, held := range m.fresh.all() {
		held.Used, changed = now, true
		u.originals.add(held)
	}
	a.out.OriginalsChanged = a.out.OriginalsChanged || changed
}
