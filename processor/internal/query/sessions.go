package query

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state"
	"github.com/turnfold/turnfold/state/transcript"
)

// titleRunes is the length of the longest title.
const titleRunes = 80

// Session is a line of a user's list of sessions.
type Session struct {
	ID string `json:"id"`
	// Title is the start of the first user message that still exists.
	Title string       `json:"title"`
	State events.State `json:"state"`
	// CreatedAt and UpdatedAt are the times of its first and its latest message.
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Status is what a session is doing now.
type Status struct {
	Open    bool         `json:"open"`
	State   events.State `json:"state"`
	Persona string       `json:"persona,omitzero"`
	Channel string       `json:"channel,omitzero"`
	// TurnID is the latest user turn.
	TurnID string `json:"turnId,omitzero"`
	// Working says that the bot owes an answer, and needs no person for it.
	Working bool `json:"working"`
	// Awaiting is the causeId of the window that has no answer yet, and OpenCalls are the tools that owe a result.
	Awaiting  string     `json:"awaiting,omitzero"`
	OpenCalls []string   `json:"openCalls,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
}

// Approval is a call that waits for a decision.
type Approval struct {
	CallID string `json:"callId"`
	TurnID string `json:"turnId"`
	Name   string `json:"name"`
	// Arguments is JSON text.
	Arguments string    `json:"arguments"`
	Approver  string    `json:"approver"`
	Deadline  time.Time `json:"deadline"`
}

func statusOf(v *state.SessionView, progress state.Progress) Status {
	status := Status{Open: v.Open, State: v.State, Persona: v.Persona, Channel: v.Channel, TurnID: v.TurnID, Awaiting: v.Awaiting, OpenCalls: v.OpenCalls}
	status.Working = progress.Working
	for _, a := range v.Approvals {
		status.Approvals = append(status.Approvals, Approval{a.CallID, a.TurnID, a.Name, string(a.Arguments), a.Approver, a.Deadline})
	}
	return status
}

// showStatus returns a session's status, whose arguments finish completes.
func (r *reading) showStatus(sessionID string, reveal bool) Status {
	status := r.status(sessionID)
	for i := range status.Approvals {
		if !r.isStaff() && status.Approvals[i].Approver != events.ApproverUser {
			status.Approvals[i].Arguments = ""
		}
		r.show(&status.Approvals[i].Arguments, reveal, true)
	}
	return status
}

// SessionsRequest asks for a page of a user's sessions.
type SessionsRequest struct {
	// After is the Next of the page before.
	After string `json:"after"`
	Limit int    `json:"limit"`
}

// SessionPage is some of a user's sessions, newest first. Next is "" on the last page.
type SessionPage struct {
	Data []Session `json:"data"`
	Next string    `json:"next"`
}

// Sessions lists a user's sessions that have a message within retention.
func (s *Service) Sessions(ctx context.Context, p *identity.Principal, userID string, request SessionsRequest) (SessionPage, error) {
	return listSessions.ask(ctx, s, p, userID, request)
}

var listSessions = define("sessions", func(r *reading, request SessionsRequest) (SessionPage, error) {
	limit, err := pageLimit(request.Limit)
	if err != nil {
		return SessionPage{}, err
	}
	after, err := parseCursor(request.After)
	if err != nil {
		return SessionPage{}, err
	}
	reader, err := r.begin("")
	if err != nil {
		return SessionPage{}, err
	}
	var last *transcript.Session
	if after != nil {
		last = &transcript.Session{ID: after.id, Updated: after.time}
	}
	found, next := pageOf(reader.Sessions(last, limit+1), func(s transcript.Session) cursor { return cursor{s.Updated, s.ID} }, nil, limit)
	page := SessionPage{make([]Session, len(found)), next}
	for i := range found {
		r.showSession(&page.Data[i], found[i], r.seesReal(found[i].ID))
	}
	if err := r.finish(reader); err != nil {
		return SessionPage{}, err
	}
	for i := range page.Data {
		page.Data[i].Title = shorten(page.Data[i].Title, titleRunes)
	}
	return page, nil
})

// showSession fills in a line. Shorten its title after finish, which must see whole placeholders.
func (r *reading) showSession(line *Session, found transcript.Session, reveal bool) {
	*line = Session{found.ID, shorten(found.Title, 4*titleRunes), r.status(found.ID).State, timeOf(found.Created), timeOf(found.Updated)}
	r.show(&line.Title, reveal, false)
}

// shorten makes one line of a text, and cuts it between words if it can.
func shorten(text string, runes int) string {
	var line []rune
	for word := range strings.FieldsSeq(text) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		start := len(line)
		line = append(line, []rune(word[:min(len(word), 8*runes)])...)
		switch {
		case len(line) > runes && start > runes/2:
			return string(line[:start-1]) + "…"
		case len(line) > runes:
			return string(line[:runes]) + "…"
		}
	}
	return string(line)
}

func timeOf(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }

// SessionDetail is one session with its status.
type SessionDetail struct {
	Session
	Status Status `json:"status"`
	// Redacted says that the texts hold placeholders in place of real values.
	Redacted bool `json:"redacted"`
}

var errNoSession = fmt.Errorf("%w: the user has no such session", ErrNotFound)

// Session returns a session that is open or has a message within retention, or else [ErrNotFound].
// One that is open without a message has no title and no times.
func (s *Service) Session(ctx context.Context, p *identity.Principal, userID, sessionID string) (SessionDetail, error) {
	return getSession.ask(ctx, s, p, userID, sessionID)
}

var getSession = define("session", func(r *reading, id string) (SessionDetail, error) {
	if id == "" {
		return SessionDetail{}, errNoSession
	}
	reader, err := r.begin(id)
	if err != nil {
		return SessionDetail{}, err
	}
	reveal := r.seesReal(id)
	detail := SessionDetail{Session{ID: id, State: r.status(id).State}, r.showStatus(id, reveal), !reveal}
	found, exists := reader.Session(id)
	if exists {
		r.showSession(&detail.Session, found, reveal)
	}
	if err := r.finish(reader); err != nil {
		return SessionDetail{}, err
	}
	if !exists && !detail.Status.Open {
		return SessionDetail{}, errNoSession
	}
	detail.Title = shorten(detail.Title, titleRunes)
	return detail, nil
})
