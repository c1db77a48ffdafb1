package window

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
)

// This file holds what only some providers demand of a history.

const (
	// bridgeText stands for the answer that Mistral demands between a result and a user message.
	bridgeText    = noteStart + "No answer was written here.]"
	shortIDLength = 9
	alphanumerics = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// isMistral knows Mistral, Ministral, Codestral, Devstral, Magistral, Mixtral and Pixtral.
func isMistral(model string) bool {
	model = strings.ToLower(model)
	return strings.Contains(model, "stral") || strings.Contains(model, "xtral")
}

// CallID returns the model's own id for a call if every provider accepts it
// and no other call has it. Otherwise it returns unique, in nine characters if own had that form.
func (h *History) CallID(own, unique string, siblings []events.ToolCall) string {
	if own != "" && len(own) <= maxCallIDBytes && safeName(own) == own && !h.hasCall(own) &&
		!slices.ContainsFunc(siblings, func(c events.ToolCall) bool { return c.ID == own }) {
		return own
	}
	if isNineCharacters(own) {
		return nineCharacters(unique)
	}
	return unique
}

func (h *History) hasCall(id string) bool {
	for m := range h.all {
		if m.Kind == Result && m.ID == id {
			return true
		}
	}
	return h.Summary != nil && h.Summary.Call(id) != nil
}

func isNineCharacters(id string) bool {
	return len(id) == shortIDLength && strings.Trim(id, alphanumerics) == ""
}

// nineCharacters returns a call id in the only form that older Mistral models accept.
func nineCharacters(id string) string {
	if isNineCharacters(id) {
		return id
	}
	var short [shortIDLength]byte
	hash := xxhash.Sum64String(id)
	for i := range short {
		short[i] = alphanumerics[hash%uint64(len(alphanumerics))]
		hash /= uint64(len(alphanumerics))
	}
	return string(short[:])
}

// suitProvider changes calls that the persona's request could not hold as they are.
func (e *Editor) suitProvider() {
	frame := e.preamble.frame
	if frame.plain.tokens == 0 && e.room.tokens < minReaderRoom && e.lastIndex(Result) >= 0 {
		// The request has no tools and no room for the reader, so Bedrock would refuse any call in it.
		if e.lastIndex(Result) > e.lastIndex(User) {
			e.replaceCalls()
		}
		e.evict(0, e.lastIndex(Result)+1)
	}
	if frame.mistral {
		e.shortenCallIDs()
	}
}

func (e *Editor) shortenCallIDs() {
	for i := range e.Messages {
		m := &e.Messages[i]
		if m.Flags&shortID != 0 || m.Kind != Result && m.Flags&hasCalls == 0 {
			continue
		}
		m.Flags |= shortID
		c := m.decode()
		if m.Kind == Result {
			c = m.resultChat(c.Content)
		}
		for j := range c.ToolCalls {
			c.ToolCalls[j].ID = nineCharacters(c.ToolCalls[j].ID)
		}
		m.encode(c, e.counter)
	}
}

// needsBridge reports whether an assistant message must be put before the one at i.
func (e *Editor) needsBridge(i int) bool {
	return e.preamble.frame.mistral && i > 0 && e.Messages[i-1].Kind == Result && !e.Messages[i].Kind.answers()
}

func (e *Editor) bridgesCost() (total cost) {
	for i := 0; e.preamble.frame.mistral && i < len(e.Messages); i++ {
		if e.needsBridge(i) {
			total = total.plus(e.preamble.frame.bridge.cost())
		}
	}
	return total
}
