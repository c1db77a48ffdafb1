package state

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// The bounds of one user's sessions. Past them, the one that has been silent longest goes.
const (
	maxOpenSessions   = 256
	maxClosedSessions = 256
	// maxSessionBytes bounds the open sessions together, and apart from them the closed ones.
	maxSessionBytes = 16 << 20

	rememberedAnswers = 128
	// maxEventBytes leaves room under the broker's payload limit for headers.
	maxEventBytes = 896_000
	// envelopeBytes allows for an event's ids and counts, however they are escaped.
	envelopeBytes = 10 << 10
)

// session is one conversation. A closed one keeps only what its next run inherits.
type session struct {
	ID string `cbor:"1,keyasint"`
	// Run tells this opening of the session from all others of the user.
	Run  uint64 `cbor:"2,keyasint"`
	Open bool   `cbor:"3,keyasint,omitempty"`
	// Active is the time of the last command that keeps the session open, and Spoke of the last turn.
	Active int64 `cbor:"4,keyasint,omitempty"`
	Spoke  int64 `cbor:"5,keyasint,omitempty"`
	// Size estimates the bytes held, as of the last change.
	Size int `cbor:"6,keyasint,omitempty"`

	serving
	Instructions string         `cbor:"7,keyasint,omitempty"`
	Plan         string         `cbor:"8,keyasint,omitempty"`
	History      window.History `cbor:"9,keyasint"`

	// Turns counts the user turns of this run.
	Turns int `cbor:"10,keyasint,omitempty"`
	// Language and Audience are settled by the first turn, so that the system prompt stays the same.
	Language string   `cbor:"11,keyasint,omitempty"`
	Audience audience `cbor:"12,keyasint"`

	Tracker topic.Tracker `cbor:"13,keyasint"`
	Topic   int           `cbor:"14,keyasint,omitempty"`
	// Openers count towards frequent topics only at the close, so that a hard reset leaves no trace.
	Openers []opener `cbor:"15,keyasint,omitempty"`
	// Recalled are the memories of the turn being served.
	Recalled []window.Memory `cbor:"16,keyasint,omitempty"`

	// Awaiting is the cause of the window that may be answered, and Answered holds hashes of those that were.
	Awaiting string   `cbor:"17,keyasint,omitempty"`
	Answered []uint64 `cbor:"18,keyasint,omitempty"`
	Calls    []call   `cbor:"19,keyasint,omitempty"`
	// CallDeadline is when the open calls time out, and 0 if there are none.
	CallDeadline int64 `cbor:"20,keyasint,omitempty"`

	// head is derived. Set it to nil when anything that it shows changes.
	head *window.Head
}

// serving is what the latest user turn brought beside its text.
type serving struct {
	TurnID      string `cbor:"-1,keyasint,omitempty"`
	Channel     string `cbor:"-2,keyasint,omitempty"`
	Role        string `cbor:"-3,keyasint,omitempty"`
	Locale      string `cbor:"-4,keyasint,omitempty"`
	RequestType string `cbor:"-5,keyasint,omitempty"`
	Metadata    []byte `cbor:"-6,keyasint,omitempty"`
	// RealMetadata names the original of Metadata, or is byPlaceholders, if redaction changed it.
	RealMetadata string `cbor:"-7,keyasint,omitempty"`
}

// audience is what the system prompt says about the user that comes from outside the session.
type audience struct {
	Profile   map[string]string `cbor:"1,keyasint,omitempty"`
	Frequent  []string          `cbor:"2,keyasint,omitempty"`
	FirstTime bool              `cbor:"3,keyasint,omitempty"`
}

func (s *session) isOpen() bool { return s != nil && s.Open }

func (s *session) measure() {
	const fixed, perCall, perMemory = 320, 96, 128
	s.Size = fixed + len(s.ID) + len(s.TurnID) + len(s.Metadata) + len(s.Instructions) + len(s.Plan) +
		s.History.Size() + s.Tracker.Size() + profileSize(s.Audience.Profile) + 8*len(s.Answered) + perCall*len(s.Calls)
	for i := range s.Openers {
		s.Size += 48 + len(s.Openers[i].Text) + len(s.Openers[i].Vector)
	}
	for i := range s.Recalled {
		s.Size += perMemory + len(s.Recalled[i].Text)
	}
}

// answered ends the wait for the window that is out, if any.
func (s *session) answered() {
	if s.Awaiting == "" {
		return
	}
	if len(s.Answered) == rememberedAnswers {
		s.Answered = slices.Delete(s.Answered, 0, 1)
	}
	s.Answered, s.Awaiting = append(s.Answered, xxhash.Sum64String(s.Awaiting)), ""
}

// edit starts a change to the session's history.
func (r *Rules) edit(userID string, s *session) window.Editor {
	if frame := r.frames[r.persona(s)]; !s.head.Uses(frame) {
		about := persona.Audience{
			UserID: userID, Role: s.Role, Language: s.Language,
			Profile: s.Audience.Profile, FrequentTopics: s.Audience.Frequent, FirstTime: s.Audience.FirstTime,
		}
		s.head = frame.Head(s.Instructions, s.Plan, func(brief bool) string {
			if brief {
				about.Profile, about.FrequentTopics = nil, nil
			}
			return persona.Context(about)
		})
	}
	return s.History.Edit(s.head, r.layout, maxEventBytes-envelopeBytes-len(s.Metadata)-memoriesSize(s.Recalled))
}

// open starts the next run of a session, with what the last one, if any, has left.
func (f *fold) open(last *session) *session {
	u, id := f.u, f.e.Command.SessionID
	s := last
	if s == nil {
		s = &session{ID: id, serving: serving{Role: f.settings.Auth.DefaultRole, Locale: f.settings.Auth.DefaultLocale, Channel: f.defaultChannel}}
	}
	s.Run, s.Open, s.Active = f.e.run, true, f.now
	u.Runs = s.Run
	u.Sessions = append(slices.DeleteFunc(u.Sessions, func(old *session) bool { return old.ID == id }), s)
	return s
}

// close ends a run. Its turns go to memory, and its summary stays for the next run.
func (f *fold) close(s *session, reason string) {
	editor := f.edit(s)
	editor.Close()
	f.countTopics(s)
	event := f.event(events.Closed, s)
	event.Reason = reason
	if reason == events.ReasonIdle && f.settings.Conversation.OnIdle == settings.IdleClose {
		s.History = window.History{}
	}
	event.Summary = editor.SummaryText()
	f.emit(&event, s.Channel)
	f.finish(s, &editor)

	f.u.vault.forget(s.Run)
	f.u.originals.someClosed = true
	if reason == events.ReasonRequested {
		s.Plan = ""
	}
	*s = session{
		ID: s.ID, Run: s.Run, Active: s.Active, Spoke: s.Spoke, serving: s.serving,
		Instructions: s.Instructions, Plan: s.Plan, History: s.History,
	}
	s.RealMetadata = ""
	s.measure()
	for stale := f.u.excess(false, maxClosedSessions); stale != nil; stale = f.u.excess(false, maxClosedSessions) {
		f.u.Sessions = slices.DeleteFunc(f.u.Sessions, func(old *session) bool { return old == stale })
	}
}

// excess returns the longest silent of the open or the closed sessions, if they are past their bounds.
func (u *User) excess(open bool, limit int) (oldest *session) {
	count, size := 0, 0
	for _, s := range u.Sessions {
		if s.Open == open {
			count, size = count+1, size+s.Size
			if oldest == nil || s.Active < oldest.Active {
				oldest = s
			}
		}
	}
	if count <= limit && size <= maxSessionBytes {
		return nil
	}
	return oldest
}
