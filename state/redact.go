package state

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
)

const (
	// verbatim is the kind of an original that is a whole JSON value. No text can name it.
	verbatim redaction.Kind = "json"
	// maxSkip is how far ahead a typed placeholder may push the numbering.
	maxSkip = 10000
)

// mint is the placeholders of one command. They reach the user only if the command is accepted.
type mint struct {
	*Rules
	u   *User
	run uint64
	// fromUser says that the text cannot rightly hold a placeholder.
	fromUser bool
	fresh    originals
	issued   map[redaction.Kind]int
	// room is how many bytes of originals may still be added.
	room int
}

func maskValue(kind redaction.Kind, _ string) string { return redaction.Mask(kind) }

// mask redacts text whose values nobody will need again.
func (r *Rules) mask(text string) string {
	if r.redactor == nil || text == "" {
		return text
	}
	return r.redactor.Text(text, maskValue)
}

// redact replaces the entry's command with its redacted copy.
func (f *fold) redact() *mint {
	if f.redactor == nil || f.mode != live {
		return nil
	}
	e, c := f.e, &f.e.Command
	f.out.Minted = f.u.dropUnissuedOriginals()
	m := &mint{Rules: f.Rules, u: f.u, run: e.run, fromUser: c.Role == events.RoleUser, room: maxOriginalsBytes - f.u.originals.size}
	if c.Role == events.RoleTool {
		m.room -= maxOriginalsBytes / 4 // a long result must leave room for what the user types
	}
	c.Content = m.content(c.Content)
	c.Name, c.Query, c.Text, c.Reason = f.mask(c.Name), f.mask(c.Query), f.mask(c.Text), f.mask(c.Reason)
	c.Claims, c.RequestType = nil, f.mask(c.RequestType)
	c.Instructions, c.Plan = m.optional(c.Instructions), m.optional(c.Plan)
	if len(c.Profile) > 0 {
		profile := make(events.Profile, len(c.Profile))
		for _, key := range slices.Sorted(maps.Keys(c.Profile)) {
			profile[f.mask(key)] = f.maskMember(key, c.Profile[key])
		}
		c.Profile = profile
	}
	if len(c.Metadata) > 0 {
		if redacted := f.redactor.JSON(c.Metadata, m.replace); !bytes.Equal(redacted, c.Metadata) {
			c.Metadata, e.realMetadata = redacted, m.holdVerbatim(string(c.Metadata))
		}
	}
	// A signature covers the exact text, so provider data is kept whole or not at all.
	if len(c.ProviderData) > 0 && !bytes.Equal(f.redactor.JSON(c.ProviderData, maskValue), c.ProviderData) {
		c.ProviderData = nil
	}
	m.calls(e)
	return m
}

// maskMember masks a value with its key as context, so that {"password": "tulip"} is caught.
func (r *Rules) maskMember(key, value string) string {
	prefix := key + ": "
	if masked, ok := strings.CutPrefix(r.mask(prefix+value), prefix); ok {
		return masked
	}
	return r.mask(value)
}

func (m *mint) calls(e *Entry) {
	calls := slices.Clone(e.Command.ToolCalls)
	for i := range calls {
		function := &calls[i].Function
		written := function.Arguments
		function.Name, function.Arguments = m.mask(function.Name), m.text(written)
		// A number became a string. Placeholders cannot undo that, so the check needs what was written.
		if m.holds() && function.Arguments != written && strings.Count(function.Arguments, `"`) != strings.Count(written, `"`) {
			if e.verdicts == nil {
				e.verdicts = make([]verdict, len(calls))
			}
			e.verdicts[i].arguments = []byte(written)
		}
	}
	e.Command.ToolCalls = calls
}

func (m *mint) holds() bool { return m.settings.Privacy.Redaction == settings.RedactionPlaceholder }

func (m *mint) content(content events.Content) events.Content {
	content.Text, content.Parts = m.text(content.Text), slices.Clone(content.Parts)
	for i := range content.Parts {
		part := &content.Parts[i]
		part.Text = m.text(part.Text)
		if part.Image != nil && !strings.HasPrefix(part.Image.URL, "data:") {
			// A placeholder would break the address, so the picture goes with it.
			if m.mask(part.Image.URL) != part.Image.URL {
				*part = events.Part{Type: events.PartText, Text: "[image at " + m.text(part.Image.URL) + "]"}
			}
		}
		if part.File != nil {
			part.File = &events.File{ID: part.File.ID, Name: m.mask(part.File.Name), Data: part.File.Data}
		}
	}
	return content
}

func (m *mint) optional(text *string) *string {
	if text == nil {
		return nil
	}
	return new(m.text(*text))
}

func (m *mint) text(s string) string {
	if s == "" {
		return s
	}
	return m.redactor.Text(m.disarm(s), m.replace)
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
		switch {
		case n > last && n <= last+maxSkip:
			m.skipTo(kind, n)
			return token
		case n > last, m.fromUser && m.isHeld(token):
			return m.next(kind)
		default:
			return token
		}
	})
}

func (m *mint) isHeld(token string) bool {
	_, old := m.u.originals.value(m.run, token)
	_, fresh := m.fresh.value(m.run, token)
	return old || fresh
}

// replace gives a value its placeholder, the same one for as long as the session is open.
func (m *mint) replace(kind redaction.Kind, value string) string {
	if !m.holds() {
		return redaction.Mask(kind)
	}
	key := valueKey{m.run, kind, redaction.Canonical(kind, value)}
	if token, ok := m.u.originals.byValue[key]; ok {
		return token
	}
	if token, ok := m.fresh.byValue[key]; ok {
		return token
	}
	held := original{Run: m.run, Token: m.next(kind), Value: strings.Clone(value)}
	if held.size() <= m.room {
		m.room -= held.size()
		m.fresh.add(held)
	}
	return held.Token
}

// holdVerbatim keeps a whole JSON value, and returns its name or "".
func (m *mint) holdVerbatim(value string) string {
	if !m.holds() {
		return ""
	}
	return m.replace(verbatim, value)
}

// holdVerbatim is the same for a command that is already accepted.
func (f *fold) holdVerbatim(value string) string {
	m := &mint{Rules: f.Rules, u: f.u, run: f.e.run, issued: f.e.issued, room: maxOriginalsBytes - f.u.originals.size}
	token := m.holdVerbatim(value)
	f.commit(m)
	return token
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

// commit gives the user what an accepted command minted.
func (f *fold) commit(m *mint) {
	if m == nil {
		return
	}
	f.e.issued = m.issued
	f.u.issue(m.issued)
	for _, held := range m.fresh.byToken {
		f.u.originals.add(held)
		f.out.Minted = true
	}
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

// restore puts a session's real values back into text, or into the strings of
// a JSON value. It reports whether any placeholder had no value.
func (f *fold) restore(s *session, text string, inJSON bool) (restored string, unheld bool) {
	room := maxEventBytes
	restored = redaction.ReplacePlaceholders(text, func(token string) string {
		value, ok := f.u.originals.value(s.Run, token)
		if room -= len(value); !ok || room < 0 {
			kind, _ := parsePlaceholder(token)
			unheld = unheld || f.redactor != nil && f.redactor.Knows(kind)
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
