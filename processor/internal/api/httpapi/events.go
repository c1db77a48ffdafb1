package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/feed"
	"github.com/turnfold/turnfold/processor/internal/query"
)

// resumeBytes is how much of the missed events is written at a time.
const resumeBytes = 64 << 10

func init() {
	register(route{pattern: "GET /api/events", handle: (*Server).getEvents, doc: operation{
		id: "listen", summary: "Listen to events",
		description: "Server-sent events: all that the token may hear, deltas included. A service that names no user hears of all. " +
			"Each is named by its type, and its data is the event. The stream ends with an event named error when the token expires.",
		params: []parameter{
			userParameter,
			{name: "Last-Event-ID", in: "header", description: "The id of the last event received. The stored events after it come first.", schema: digits},
			{name: "sessionId", description: "Only this session's events."},
			{name: "types", description: "Only these types, separated by commas."},
		},
		streams: true,
	}})
}

// eventWriter sends one listener's events.
type eventWriter struct {
	out       *eventStream
	sessionID string
	types     []string
	answers   answers
}

func (s *Server) getEvents(r *request) error {
	user, err := r.anyUser()
	if err != nil {
		return err
	}
	w, err := newEventWriter(r)
	if err != nil {
		return err
	}
	lastID := r.Header.Get("Last-Event-ID")
	after, err := strconv.ParseUint(cmp.Or(lastID, "0"), 10, 64)
	if err != nil {
		return invalid("Last-Event-ID", "Last-Event-ID must be the id that this route gave an event, which is a whole number")
	}
	release, err := s.holdOpen(r, user)
	if err != nil {
		return err
	}
	defer release()
	listener, err := s.Feed.Listen(r.ctx, r.principal, user)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := listener.Check(r.ctx, after); err != nil {
		return err
	}

	w.out = r.openStream()
	if lastID != "" {
		err = s.resumeEvents(r, listener, after, w)
	}
	if err == nil {
		err = s.relayEvents(r, listener, w)
	}
	if err != nil {
		w.out.sendJSON("error", errorBody{*s.explain(r, err)})
		_ = w.out.flush() // the stream ends either way
	}
	return nil
}

func newEventWriter(r *request) (*eventWriter, error) {
	w := &eventWriter{sessionID: r.param("sessionId"), answers: answers{}}
	for name := range strings.FieldsFuncSeq(r.param("types"), func(c rune) bool { return c == ',' || c == ' ' }) {
		if events.Type(name).Spec() == nil {
			return nil, invalid("types", "types must list types of event, such as reply,delta,failed")
		}
		w.types = append(w.types, name)
	}
	return w, nil
}

// relayEvents returns nil once the reader has gone.
func (s *Server) relayEvents(r *request, listener *feed.Listener, w *eventWriter) error {
	ticker := time.NewTicker(keepAliveEvery)
	defer ticker.Stop()
	for quiet := true; ; {
		if quiet { // an id with no data moves the reader's place, so that a resume misses nothing and reads little
			w.out.setID(listener.Position())
			w.out.buffer = append(w.out.buffer, '\n')
		}
		if w.out.flush() != nil {
			return nil
		}
		select {
		case <-r.ctx.Done():
			return r.ctx.Err()
		case <-listener.Ready:
			quiet = false
		case <-ticker.C:
			quiet = true
		}
		taken, err := listener.Take()
		if err := cmp.Or(err, s.stillTrusted(r)); err != nil {
			return err
		}
		for _, e := range taken {
			w.live(e)
		}
	}
}

// stillTrusted notices that a token's key, issuer or scopes have been taken away.
func (s *Server) stillTrusted(r *request) error {
	now, err := s.Verifier.Verify(r.token, time.Now())
	if err == nil && (now.Kinds != r.principal.Kinds || now.UserID != r.principal.UserID) {
		return events.Reject(events.CodeUnauthenticated, "the token's rights have changed; connect again")
	}
	return err
}

// resumeEvents sends what a listener missed. An agent gets real values only of the sessions
// whose history would show them now, and that reading is logged.
func (s *Server) resumeEvents(r *request, listener *feed.Listener, after uint64, w *eventWriter) error {
	shown := map[sessionKey]bool{}
	return listener.Resume(r.ctx, after, func(e feed.Event) error {
		if e.Route != events.RouteAgent || !e.Type.Spec().Real || r.principal.Kinds.Has(events.PartyOps) {
			return w.resume(e)
		}
		decoded, err := events.DecodeEvent(e.JSON)
		if err != nil {
			return err
		}
		key := sessionKey{e.UserID, decoded.SessionID}
		if _, known := shown[key]; !known {
			session, err := s.Queries.Session(r.ctx, r.principal, key.userID, key.sessionID)
			if err != nil && !errors.Is(err, query.ErrNotFound) && !errors.Is(err, query.ErrQuarantined) {
				return err
			}
			shown[key] = err == nil && !session.Redacted
		}
		if !shown[key] {
			return nil
		}
		return w.resume(e)
	})
}

func (w *eventWriter) resume(e feed.Event) error {
	w.write(e)
	if len(w.out.buffer) < resumeBytes {
		return nil
	}
	if w.out.flush() != nil {
		return refuse(http.StatusRequestTimeout, "too-slow", "the reader stopped reading")
	}
	return nil
}

// live writes an event, after the delta that completes its text if it is a reply.
func (w *eventWriter) live(e feed.Event) {
	if rest := w.answers.track(e); rest != nil {
		w.write(feed.Event{Type: events.Delta, JSON: rest.AppendJSON(nil)})
	}
	w.write(e)
}

func (w *eventWriter) write(e feed.Event) {
	if w.types != nil && !slices.Contains(w.types, string(e.Type)) {
		return
	}
	if w.sessionID != "" {
		if decoded, err := events.DecodeEvent(e.JSON); err != nil || decoded.SessionID != w.sessionID {
			return
		}
	}
	if e.Seq != 0 {
		w.out.setID(e.Seq)
	}
	w.out.send(string(e.Type), e.JSON)
}
