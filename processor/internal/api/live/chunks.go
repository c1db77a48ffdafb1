package live

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/state"
)

const (
	// maxOpening bounds the drafts of one session that wait for the user's state.
	maxOpening = 8
	// readTimeout bounds that wait.
	readTimeout = 10 * time.Second
)

// onChunk takes a worker's message. Every instance gets it, and only the user's owner acts.
func (r *Relay) onChunk(m *nats.Msg) {
	userID, err := events.Unescape(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:])
	if err != nil {
		return
	}
	sh := r.shardOf(userID)
	if !sh.claimed.Load() {
		return
	}
	var chunk events.Chunk
	if p := r.sender(m); p == nil || !p.Kinds.Has(events.PartyWorker) {
		r.log.Warn().Msg("ignored a chunk that has no worker's token in its Authorization header")
		return
	}
	if json.Unmarshal(m.Data, &chunk, jsontext.AllowInvalidUTF8(true)) != nil || chunk.ReplyTo == "" {
		r.log.Warn().Msg("ignored a chunk that is not a JSON object with replyTo, attempt, index and text")
		return
	}
	chunk.SessionID = cmp.Or(chunk.SessionID, events.DefaultSession)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	s := sh.ensure(userID, chunk.SessionID)
	defer sh.release(s)
	if chunk.Attempt > 0 {
		r.route(sh, s, &chunk)
	} else if m.Reply != "" {
		r.answerWorker(sh, s, chunk.ReplyTo, m)
	}
}

// route hands a chunk to its draft, and opens one for the first chunk of a new attempt.
func (r *Relay) route(sh *shard, s *session, chunk *events.Chunk) {
	for _, d := range s.opening {
		if d.replyTo == chunk.ReplyTo && d.attempt == chunk.Attempt {
			r.take(sh, s, d, chunk)
			return
		}
	}
	if d := s.draft; d != nil && d.replyTo == chunk.ReplyTo && (d.attempt == 0 || d.attempt >= chunk.Attempt) {
		if d.attempt <= chunk.Attempt {
			r.take(sh, s, d, chunk)
		}
		return
	}
	if chunk.Index == 0 {
		d := &draft{replyTo: chunk.ReplyTo, attempt: chunk.Attempt}
		r.take(sh, s, d, chunk)
		r.open(sh, s, d, nil)
	}
}

// answerWorker tells a worker whether its window still awaits an answer. In doubt it says
// nothing, because a wrong "no" would lose the turn.
func (r *Relay) answerWorker(sh *shard, s *session, replyTo string, m *nats.Msg) {
	tell := func(awaited bool) {
		body, _ := json.Marshal(events.ChunkStatus{Awaited: awaited}) // cannot fail
		respond(m, body)
	}
	if d := s.draft; d != nil && d.replyTo == replyTo && !d.held {
		d.active, d.questions = time.Now(), d.questions+1
		tell(true)
		return
	}
	r.open(sh, s, &draft{replyTo: replyTo, questions: 1}, tell)
}

// open reads the user's state in the background, and installs d if its window awaits an answer.
func (r *Relay) open(sh *shard, s *session, d *draft, tell func(awaited bool)) {
	if len(s.opening) == maxOpening {
		return
	}
	s.opening = append(s.opening, d)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
		defer cancel()
		var restorer *state.Draft
		// Installing on the partition's goroutine keeps it in order with the commits.
		err := r.read(ctx, s.userID, func(u *state.User, rules *state.Rules) {
			if u != nil {
				restorer = rules.Draft(u, s.id, d.replyTo)
			}
			sh.mu.Lock()
			defer sh.mu.Unlock()
			newer := s.draft == nil || s.draft.replyTo != d.replyTo || s.draft.attempt < d.attempt
			if s.stopOpening(d) && restorer != nil && newer {
				r.install(sh, s, d, restorer)
			}
		})
		if err == nil && tell != nil {
			tell(restorer != nil)
		}
		sh.mu.Lock()
		defer sh.mu.Unlock()
		s.stopOpening(d)
		sh.release(s)
	}()
}

// stopOpening reports whether d was still wanted.
func (s *session) stopOpening(d *draft) bool {
	before := len(s.opening)
	s.opening = slices.DeleteFunc(s.opening, func(other *draft) bool { return other == d })
	return len(s.opening) < before
}
