package client

import (
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
)

const (
	// The time between two chunks of one answer grows with the answers that are being written,
	// since a message for each token of thousands of them would delay all.
	shortestMerge, longestMerge = 20 * time.Millisecond, 80 * time.Millisecond
	mergePerAnswer              = 40 * time.Microsecond

	maxChunkBytes = 16 << 10
	// attemptsPerDelivery keeps the attempts of a redelivery above those of every
	// earlier delivery, whose worker may have restarted its text and died.
	attemptsPerDelivery = 100
)

// Stream takes an answer's text as the model writes it, and passes it on to the user
// without waiting for the broker. The first text goes at once, and later text merges for
// up to 20 ms, or 80 ms in a busy worker. A write never fails: text that is lost on the way
// comes with the reply. It is safe for concurrent use.
type Stream struct {
	// publish is nil where nobody reads along, as for a summary.
	publish   func(events.Chunk)
	streaming *atomic.Int64

	mu sync.Mutex
	// next is the next chunk, without its text.
	next events.Chunk
	// text is all of this attempt, of which sent bytes are published.
	text []byte
	sent int
	// merging is the timer that ends the pause after a chunk, or nil.
	merging *time.Timer
}

func (c *Client) newStream(d *delivery) *Stream {
	attempt := int(d.meta.NumDelivered-1)*attemptsPerDelivery + 1
	s := &Stream{streaming: c.streaming, next: events.Chunk{SessionID: d.event.SessionID, ReplyTo: d.event.CauseID, Attempt: attempt}}
	if d.event.Type == events.Window && !c.chunksForbidden.Load() {
		s.publish = func(chunk events.Chunk) {
			if c.conn.IsConnected() { // or else the connection would buffer it, and send it late
				_ = c.conn.PublishMsg(c.chunkMessage(d.event.UserID, chunk))
			}
		}
	}
	return s
}

func (c *Client) chunkMessage(user string, chunk events.Chunk) *nats.Msg {
	body, _ := json.Marshal(chunk, jsontext.AllowInvalidUTF8(true)) // strings and numbers cannot fail
	header := nats.Header{events.AuthorizationHeader: {events.BearerPrefix + c.options.token()}}
	return &nats.Msg{Subject: c.options.Namespace.Chunks(user), Header: header, Data: body}
}

// Write adds text to the answer. It may end in the middle of a character.
func (s *Stream) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, text...)
	if s.merging == nil {
		s.flushAndPause()
	}
	return len(text), nil
}

// WriteString is [Stream.Write] for a string.
func (s *Stream) WriteString(text string) (int, error) { return s.Write([]byte(text)) }

// Restart withdraws the text so far, as when a second model takes over from one that
// failed half way. What is written next replaces it on the user's screen.
func (s *Stream) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent > 0 {
		s.next.Attempt++
	}
	s.next.Index, s.text, s.sent = 0, nil, 0
}

// end returns the whole text. The rest of it is published only if the answer is complete.
func (s *Stream) end(complete bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if complete {
		s.flush()
	}
	s.publish = nil
	return string(s.text)
}

func (s *Stream) flushAndPause() {
	s.merging = nil
	if s.flush() {
		pause := min(max(time.Duration(s.streaming.Load())*mergePerAnswer, shortestMerge), longestMerge)
		s.merging = time.AfterFunc(pause, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.flushAndPause()
		})
	}
}

// flush publishes the whole characters that are waiting, and reports whether there were any.
func (s *Stream) flush() (published bool) {
	for s.publish != nil {
		text := wholeCharacters(s.text[s.sent:min(len(s.text), s.sent+maxChunkBytes)])
		if len(text) == 0 {
			break
		}
		chunk := s.next
		chunk.Text = string(text)
		s.publish(chunk)
		s.next.Index++
		s.sent += len(text)
		published = true
	}
	return published
}

func wholeCharacters(text []byte) []byte {
	for start := len(text) - 1; start >= max(len(text)-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRune(text[start:]) {
			return text[:start]
		}
	}
	return text
}
