package window

import (
	"slices"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/summary"
	"github.com/turnfold/turnfold/policies/tokens"
)

// messageBytes is about the size of a Message without what it points to.
const messageBytes = 176

// History is what a session has said. The zero value is empty, and it encodes as CBOR.
type History struct {
	Messages []Message `cbor:"1,keyasint,omitempty"`
	// Parked holds the topics that were set aside, the most recent last.
	Parked  []Parked `cbor:"2,keyasint,omitempty"`
	Summary *Summary `cbor:"3,keyasint,omitempty"`
	// Sent holds a hash of each message of the last window, and SentTools of its tools.
	Sent      []uint64 `cbor:"4,keyasint,omitempty"`
	SentTools uint64   `cbor:"5,keyasint,omitempty"`
	// MediaTokens is the rate at which the messages' media was counted.
	MediaTokens int `cbor:"6,keyasint,omitempty"`
}

// Size estimates the bytes of heap held. It is the same after decoding as before encoding.
func (h *History) Size() int {
	size := sizeOf(h.Messages) + 8*len(h.Sent) + h.Summary.Size()
	for i := range h.Parked {
		size += sizeOf(h.Parked[i].Messages)
	}
	return size
}

func sizeOf(messages []Message) int {
	size := messageBytes * len(messages)
	for i := range messages {
		m := &messages[i]
		size += len(m.JSON) + len(m.ID) + len(m.TurnID)
		if m.Rare != nil {
			size += len(m.Rare.Gist)
		}
		if m.Kind <= Assistant && m.Flags&recorded == 0 {
			size += max(len(m.Vector), embedding.Dimensions)
		}
	}
	return size
}

// Recount counts every message again, after a change of tokenizer.
func (h *History) Recount(counter *tokens.Counter) {
	for m := range h.all {
		if m.JSON != "" {
			m.encode(m.decode(), meter{counter, h.MediaTokens})
		}
	}
	if h.Summary != nil {
		for i := range h.Summary.Lines {
			h.Summary.Lines[i].Count(counter)
		}
		h.Summary.shown = nil
	}
}

// DropVectors forgets the vectors of an embedder that is no longer in use.
func (h *History) DropVectors() {
	for m := range h.all {
		m.Vector, m.Local = nil, nil
	}
}

// all yields the messages in the window and then the parked ones.
func (h *History) all(yield func(*Message) bool) {
	for i := range h.Messages {
		if !yield(&h.Messages[i]) {
			return
		}
	}
	for _, parked := range h.Parked {
		for i := range parked.Messages {
			if !yield(&parked.Messages[i]) {
				return
			}
		}
	}
}

// InBurst reports whether nobody has answered the last user message, so that the next one continues its turn.
func (h *History) InBurst() bool {
	for i := len(h.Messages) - 1; i >= 0 && !h.Messages[i].Kind.answers(); i-- {
		if h.Messages[i].Kind == User {
			return true
		}
	}
	return false
}

// EndsOnAssistant reports whether the assistant spoke last. Such a history must not be rendered.
func (h *History) EndsOnAssistant() bool {
	return len(h.Messages) > 0 && h.Messages[len(h.Messages)-1].Kind == Assistant
}

// Holds reports whether the window or its record shows a user's or an assistant's message whole.
func (h *History) Holds(id string) bool {
	for i := range h.Messages {
		if m := &h.Messages[i]; m.ID == id && m.Kind <= Assistant && m.Flags&wasCut == 0 {
			return true
		}
	}
	return h.Summary != nil && h.Summary.holds(id)
}

// LastAssistantText returns the newest thing that the assistant or a human agent said, in the window or else in the record.
func (h *History) LastAssistantText() string {
	for i := len(h.Messages) - 1; i >= 0; i-- {
		if m := &h.Messages[i]; m.Kind == Assistant && m.content() != "null" {
			return m.Text()
		}
	}
	if h.Summary != nil {
		for _, l := range slices.Backward(h.Summary.Lines) {
			if l.Kind == summary.Assistant || l.Kind == summary.Human {
				return l.Text
			}
		}
	}
	return ""
}

// lastIndex returns where the newest message of a kind is, or -1.
func (h *History) lastIndex(kind Kind) int {
	i := len(h.Messages) - 1
	for i >= 0 && h.Messages[i].Kind != kind {
		i--
	}
	return i
}

// exchangeStart returns where the exchange that holds the message at i starts.
func (h *History) exchangeStart(i int) int {
	for i > 0 && (h.Messages[i].Kind.answers() || !h.Messages[i-1].Kind.answers()) {
		i--
	}
	return max(i, 0)
}

// exchangeEnd returns where the exchange that starts at i ends.
func (h *History) exchangeEnd(i int) int {
	for i < len(h.Messages) && !h.Messages[i].Kind.answers() {
		i++
	}
	for i < len(h.Messages) && h.Messages[i].Kind.answers() {
		i++
	}
	return i
}

// currentStart returns where the exchange of the newest user turn starts.
func (h *History) currentStart() int { return h.exchangeStart(h.lastIndex(User)) }

// previousStart returns where the exchange starts whose last answer the newest user turn replies to.
func (h *History) previousStart() int { return h.exchangeStart(h.currentStart() - 1) }

// turnStarts returns where each exchange with a user turn starts.
func (h *History) turnStarts(starts []int) []int {
	for start := 0; start < len(h.Messages); {
		end := h.exchangeEnd(start)
		if slices.ContainsFunc(h.Messages[start:end], isKind(User)) {
			starts = append(starts, start)
		}
		start = end
	}
	return starts
}
