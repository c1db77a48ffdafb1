package window

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// Provider data is what a provider wants back on an assistant message: reasoning, signatures, encrypted state.

// addProviderData puts the members of a JSON object on the message, where
// providers look for them. One that would shadow the message's own drops them all.
func (m *Message) addProviderData(object []byte, counter meter) {
	m.Rare = nil
	dec := jsontext.NewDecoder(bytes.NewBuffer(object))
	if start, err := dec.ReadToken(); err != nil || start.Kind() != '{' || dec.PeekKind() == '}' {
		return
	}
	own := []string{"role", "content", "name", "tool_calls", "tool_call_id"}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil || slices.Contains(own, strings.ToLower(name.String())) || dec.SkipValue() != nil {
			return
		}
	}
	count, unsigned := 0, true
	for _, s := range stringsOf(object) {
		unsigned = unsigned && !s.opaque
		if !s.opaque {
			count += 1 + counter.Count(s.text)
		}
	}
	m.Rare = &rare{ProviderAt: len(m.JSON) - 1, ProviderTokens: count, Unsigned: unsigned}
	m.JSON = m.JSON[:len(m.JSON)-1] + "," + string(bytes.TrimSpace(object)[1:])
	m.Tokens += int32(count)
	m.derived = derived{}
}

// providerData returns what addProviderData was given, or nil.
func (m *Message) providerData() []byte {
	if m.Rare == nil || m.Rare.ProviderAt == 0 {
		return nil
	}
	return []byte("{" + m.JSON[m.Rare.ProviderAt+1:])
}

func (m *Message) dropProviderData() {
	if m.Rare != nil && m.Rare.ProviderAt > 0 {
		m.JSON = m.JSON[:m.Rare.ProviderAt] + "}"
		m.Tokens -= int32(m.Rare.ProviderTokens)
		m.Rare, m.derived = nil, derived{}
	}
}

// retireProviderData drops the data of a message whose tool loop has ended,
// since a signature may hold only under the prefix that the model saw. Plain
// reasoning stays with a call, which DeepSeek wants for as long as the call is shown.
func (m *Message) retireProviderData() {
	if m.Rare != nil && (!m.Rare.Unsigned || m.Flags&hasCalls == 0) {
		m.dropProviderData()
	}
}

// loopStart returns where the tool loop starts that no plain answer has ended.
// Providers refuse its calls without their provider data.
func (h *History) loopStart() int {
	i := len(h.Messages)
	for i > 0 && (h.Messages[i-1].Kind != Assistant || h.Messages[i-1].Flags&hasCalls != 0) {
		i--
	}
	return i
}

func (e *Editor) dropOldProviderData() {
	for i := range e.loopStart() {
		e.Messages[i].retireProviderData()
	}
	e.used = costOf(e.Messages)
}

// MapProviderText applies change to the unsigned reasoning in provider data.
// Signed blocks, signatures and encrypted content stay as they are, since any
// change voids them. Data in which nothing changes is returned as it came.
func MapProviderText(data []byte, change func(text string) string) []byte {
	return mapStrings(data, func(s jsonString) string {
		if s.opaque || s.signed {
			return s.text
		}
		return change(s.text)
	})
}

func mapStrings(data []byte, change func(jsonString) string) []byte {
	var out []byte
	copied := 0
	for _, s := range stringsOf(data) {
		if text := change(s); text != s.text {
			out, copied = events.AppendString(append(out, data[copied:s.start]...), text), s.end
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// jsonString is a string value at data[start:end].
type jsonString struct {
	text       string
	start, end int
	// opaque marks what no model reads as text, and signed the text of a block with a signature.
	opaque, signed bool
}

// stringsOf lists the string values of a JSON text, as far as it is valid.
func stringsOf(data []byte) (all []jsonString) {
	type container struct {
		first  int // in all
		key    string
		signed bool
	}
	open := []container{{}}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		before := int(dec.InputOffset())
		token, err := dec.ReadToken()
		if err != nil {
			return all
		}
		inner := &open[len(open)-1]
		switch token.Kind() {
		case '{', '[':
			open = append(open, container{first: len(all), key: inner.key})
		case '}', ']':
			// The members of the outermost object are separate fields of a message, not one block.
			for i := inner.first; inner.signed && len(open) > 2 && i < len(all); i++ {
				all[i].signed = true
			}
			open = open[:len(open)-1]
		case '"':
			if kind, n := dec.StackIndex(dec.StackDepth()); kind == '{' && n%2 == 1 {
				inner.key = strings.ToLower(token.String())
				continue
			}
			text := token.String()
			inner.signed = inner.signed || text != "" && strings.Contains(inner.key, "signature")
			start := before + bytes.IndexByte(data[before:], '"')
			all = append(all, jsonString{text: text, start: start, end: int(dec.InputOffset()), opaque: isOpaque(inner.key, text)})
		}
	}
}

// isOpaque knows signatures, encrypted reasoning and the labels of blocks. Prose is never opaque, whatever its key.
func isOpaque(key, value string) bool {
	switch {
	case strings.Contains(value, " "):
		return false
	case strings.Contains(key, "signature"), strings.Contains(key, "encrypted"), strings.Contains(key, "redacted"):
		return true
	}
	return key == "data" || key == "id" || key == "type" || key == "format" || key == "status"
}
