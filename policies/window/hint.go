package window

import "github.com/cespare/xxhash/v2"

// hint is the layout's PlaceholderHint as the end of a system message. It is
// there and not beside a user's message so that it cannot be taken for the
// user's words. That costs one cache miss when the first placeholder comes.
type hint struct {
	text, escaped string
	hash          uint64
	tokens        int
	// inPreamble says that the instructions, the profile or the plan hold a placeholder.
	inPreamble bool
}

// hint returns the hint if this window needs it and has room for it, or nil.
func (e *Editor) hint() *hint {
	p, text, has := e.preamble, e.layout.PlaceholderHint, e.layout.HasPlaceholder
	if text == "" || has == nil {
		return nil
	}
	if p.hint == nil || p.hint.text != text {
		p.hint = &hint{text: text, inPreamble: has(p.tail) || p.plan.holdsPlaceholder(has)}
	}
	needed := p.hint.inPreamble || e.recordMessage().holdsPlaceholder(has)
	for i := 0; i < len(e.Messages) && !needed; i++ {
		needed = e.Messages[i].holdsPlaceholder(has)
	}
	if !needed {
		return nil
	}
	if h := p.hint; h.tokens == 0 {
		h.escaped, h.hash, h.tokens = escape("\n\n"+text), xxhash.Sum64String(text), 2+e.counter.Count(text)
	}
	if e.room.tokens < MinRoom+2*p.hint.tokens {
		return nil
	}
	return p.hint
}

func (e *Editor) hintCost() cost {
	if h := e.hint(); h != nil {
		return cost{h.tokens, len(h.escaped)}
	}
	return cost{}
}

// holdsPlaceholder accepts a nil message.
func (m *Message) holdsPlaceholder(has func(string) bool) bool {
	if m == nil {
		return false
	}
	if !m.derived.scanned {
		text := m.JSON
		if m.Rare != nil && m.Rare.ProviderAt > 0 {
			text = text[:m.Rare.ProviderAt] // rendering may drop the rest after the hint is written
		}
		m.derived.scanned, m.derived.hasPlaceholder = true, has(text)
	}
	return m.derived.hasPlaceholder
}
