package live

import (
	"fmt"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/state"
)

const (
	// mergeFor is the least time between two deltas of one answer. The first goes out at once.
	mergeFor = 40 * time.Millisecond
	// abandonAfter is several times the pause between a streaming worker's questions.
	abandonAfter = 3 * time.Second
)

// draft is one attempt at answering a window. Its shard's lock guards it.
type draft struct {
	replyTo string
	// attempt is 0 until a chunk comes. next is the index of the chunk that must follow.
	attempt, next int
	// restorer is nil until the user's state has been read. Meanwhile chunks collect in early.
	restorer *state.Draft
	early    []byte
	// real is all restored text, of which shown bytes have gone out. redacted has yet to go out.
	real, redacted []byte
	shown          int
	// bytes counts the chunks' text.
	bytes int
	// deltas and redactedDeltas count what has gone out.
	deltas, redactedDeltas int
	// held stops deltas while a command that may end the answer is being committed.
	held            bool
	timer           *time.Timer
	flushed, active time.Time
	// questions counts how often the worker has asked whether its window is still awaited.
	questions int
}

// abandoned reports whether a worker that keeps asking about its window has fallen silent.
// One that only asks once, or never, may just be slow.
func (d *draft) abandoned() bool {
	return d != nil && d.questions > 0 && d.questions+d.next > 1 && time.Since(d.active) > abandonAfter
}

// take accepts a chunk if it is the next of the draft's attempt. After a gap, or past
// the memory for drafts, no more is streamed and the reply completes the text.
func (r *Relay) take(sh *shard, s *session, d *draft, chunk *events.Chunk) {
	if chunk.Index != d.next || d.bytes+len(chunk.Text) > events.MaxCommandBytes || sh.draftBytes > sh.budget {
		return
	}
	d.attempt, d.next, d.active = chunk.Attempt, d.next+1, time.Now()
	d.bytes += len(chunk.Text)
	if d.restorer == nil {
		d.early = append(d.early, chunk.Text...)
		return
	}
	sh.draftBytes += len(chunk.Text)
	r.restore(sh, s, chunk.Text)
}

// install makes d the session's draft, in place of an earlier attempt or window.
func (r *Relay) install(sh *shard, s *session, d *draft, restorer *state.Draft) {
	sh.dropDraft(s)
	for _, l := range s.open {
		l.retract()
	}
	s.draft, d.restorer, d.active = d, restorer, time.Now()
	sh.draftBytes += d.bytes
	if early := d.early; len(early) > 0 {
		d.early = nil
		r.restore(sh, s, string(early))
	}
}

func (sh *shard) dropDraft(s *session) {
	if d := s.draft; d != nil {
		sh.draftBytes -= d.bytes
		s.draft = nil
	}
}

func (r *Relay) restore(sh *shard, s *session, text string) {
	d := s.draft
	real, redacted := d.restorer.Write(text)
	d.real, d.redacted = append(d.real, real...), append(d.redacted, redacted...)
	wait := mergeFor - time.Since(d.flushed)
	switch {
	case d.timer != nil:
	case wait <= 0:
		r.flush(s)
	default:
		d.timer = time.AfterFunc(wait, func() {
			sh.mu.Lock()
			defer sh.mu.Unlock()
			d.timer = nil
			if s.draft == d {
				r.flush(s)
			}
		})
	}
}

// flush sends what the session's draft has gained, as one delta.
func (r *Relay) flush(s *session) {
	d := s.draft
	if d.held || d.shown == len(d.real) {
		return
	}
	text := string(d.real[d.shown:])
	for _, l := range s.open {
		l.write(d.replyTo, text)
	}
	d.flushed = time.Now()
	r.publish(d, d.restorer.Event().Channel, d.deltas, text)
	d.shown, d.deltas = len(d.real), d.deltas+1
	if len(d.redacted) > 0 { // it comes a sentence at a time
		r.publish(d, events.RouteAgent, d.redactedDeltas, string(d.redacted))
		d.redacted, d.redactedDeltas = d.redacted[:0], d.redactedDeltas+1
	}
}

func (r *Relay) publish(d *draft, route string, index int, text string) {
	delta := d.restorer.Event()
	delta.ID = fmt.Sprintf("%s-%s-%d-%d", delta.CauseID, route, d.attempt, index)
	delta.Time, delta.Attempt, delta.Index, delta.Text = d.flushed, d.attempt, index, text
	body := delta.AppendJSON(make([]byte, 0, 320+len(delta.Metadata)+len(text)))
	_ = r.conn.Publish(r.namespace.Live(route, delta.UserID), body) // a lost delta costs smoothness only
}
