package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// Queue names a list of sessions across all users.
type Queue string

// The queues.
const (
	// QueueWaiting has the sessions that wait for a person or an approval, the longest wait first.
	QueueWaiting Queue = "waiting"
	// QueueHuman has those that a person is answering, in the same order.
	QueueHuman Queue = "human"
	// QueueRecent has those with a message within retention.eventsHours, the latest first.
	QueueRecent Queue = "recent"
)

const (
	// parallelReads is how many sessions of a page are read at once.
	parallelReads = 16
	// A page of recent sessions reads the output backward in spans, and ends early after recentEvents.
	recentSpan, recentEvents = 256, 16_384
)

// InboxRequest asks for a page of a queue.
type InboxRequest struct {
	Queue Queue `json:"queue"`
	// Search keeps the sessions whose id or user id contains it, in any letter case.
	Search string `json:"search"`
	// After is the Next of the page before.
	After string `json:"after"`
	Limit int    `json:"limit"`
}

// InboxLine is a session in a queue. It is redacted for every caller.
type InboxLine struct {
	UserID string `json:"userId"`
	SessionDetail
	// Since is when it entered the queue, or for a recent one the time of its latest event.
	Since time.Time `json:"since"`
}

// InboxPage is a page of a queue. Next is "" on the last page, and only there.
type InboxPage struct {
	Data []InboxLine `json:"data"`
	Next string      `json:"next"`
}

type sessionKey struct{ user, session string }

func (k sessionKey) matches(search string) bool {
	search = strings.ToLower(search)
	return strings.Contains(strings.ToLower(k.user), search) || strings.Contains(strings.ToLower(k.session), search)
}

// Inbox lists sessions across users, for an agent or an operator. The output stream says which
// sessions to look at, and only those of the page are read, so the number of users plays no part.
func (s *Service) Inbox(ctx context.Context, p *identity.Principal, request InboxRequest) (InboxPage, error) {
	if !p.Kinds.Has(identity.Agent) && !p.Kinds.Has(identity.Ops) {
		return InboxPage{}, fmt.Errorf("%w: the inbox takes the scope %s or %s", ErrForbidden, identity.Agent.Scope(), identity.Ops.Scope())
	}
	limit, badLimit := pageLimit(request.Limit)
	after, badCursor := parseCursor(request.After)
	switch err := cmp.Or(badLimit, badCursor); {
	case err != nil:
		return InboxPage{}, err
	case request.Queue == QueueRecent:
		return s.recent(ctx, request.Search, after, limit)
	case request.Queue == QueueWaiting || request.Queue == QueueHuman:
		return s.queued(ctx, request.Queue, request.Search, after, limit)
	default:
		return InboxPage{}, fmt.Errorf("%w: the queue must be %s, %s or %s", ErrInvalid, QueueWaiting, QueueHuman, QueueRecent)
	}
}

// complete reads each line's session. A line whose session is gone or unreadable is left without an ID.
func (s *Service) complete(ctx context.Context, lines []InboxLine) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i := range lines {
		group.Go(func() (err error) {
			lines[i].SessionDetail, err = s.Session(ctx, Operator, lines[i].UserID, lines[i].ID)
			if errors.Is(err, ErrNotFound) || errors.Is(err, ErrQuarantined) {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

func lineOf(key sessionKey, since time.Time) InboxLine {
	return InboxLine{UserID: key.user, SessionDetail: SessionDetail{Session: Session{ID: key.session}}, Since: since}
}

func (s *Service) queued(ctx context.Context, queue Queue, search string, after *cursor, limit int) (InboxPage, error) {
	candidates, err := s.waits.candidates(ctx, s, queue)
	if err != nil {
		return InboxPage{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.matches(search) })
	// A cursor orders the newest first, so the time is negated.
	place := func(c candidate) cursor { return cursor{-c.since.UnixNano(), c.user + "\x00" + c.session} }
	candidates, _ = pageOf(candidates, place, after, math.MaxInt)
	page := InboxPage{Data: []InboxLine{}}
	for len(candidates) > 0 && len(page.Data) < limit {
		some := candidates[:min(len(candidates), limit-len(page.Data))]
		candidates = candidates[len(some):]
		lines := make([]InboxLine, len(some))
		for i, c := range some {
			lines[i] = lineOf(c.sessionKey, c.since)
		}
		if err := s.complete(ctx, lines); err != nil {
			return InboxPage{}, err
		}
		for i, line := range lines {
			found := wait{state: line.State, approval: len(line.Status.Approvals) > 0}
			s.waits.correct(some[i], found)
			if found.isIn(queue) {
				page.Data = append(page.Data, line)
			}
		}
		page.Next = ""
		if len(candidates) > 0 {
			page.Next = place(some[len(some)-1]).String()
		}
	}
	return page, nil
}

var errSpanEnds = errors.New("the span ends")

// recent pages by the output's sequence. Its cursor holds the time and the sequence of the last event looked at.
func (s *Service) recent(ctx context.Context, search string, after *cursor, limit int) (InboxPage, error) {
	end, err := s.Env.Streams.Events.End(ctx)
	if err != nil {
		return InboxPage{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	before := end + 1
	if after != nil {
		before, _ = strconv.ParseUint(after.id, 10, 64) // a made-up cursor gives an empty page
	}
	var lines []InboxLine
	var last cursor
	seen := map[sessionKey]bool{}
	for looked := 0; before > 1 && len(lines) < limit && looked < recentEvents; looked += recentSpan {
		from := before - min(before-1, recentSpan)
		span, first, err := s.spoken(ctx, from, before)
		if err != nil {
			return InboxPage{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		before = from
		if first { // retention has removed all that came before
			before = 0
		}
		for _, e := range slices.Backward(span) {
			if len(lines) == limit {
				before = e.seq + 1
				break
			}
			last.time = e.time.UnixNano()
			if !seen[e.sessionKey] && e.matches(search) {
				seen[e.sessionKey], lines = true, append(lines, lineOf(e.sessionKey, e.time))
			}
		}
	}
	page := InboxPage{Data: []InboxLine{}}
	if before > 1 {
		last.id = strconv.FormatUint(before, 10)
		page.Next = last.String()
	}
	if err := s.complete(ctx, lines); err != nil {
		return InboxPage{}, err
	}
	for _, line := range lines {
		// A session that has a later message was on an earlier page.
		if line.ID != "" && (after == nil || after.time == 0 || line.UpdatedAt.UnixNano() < after.time) {
			page.Data = append(page.Data, line)
		}
	}
	return page, nil
}

type spokenEvent struct {
	sessionKey
	seq  uint64
	time time.Time
}

// spoken returns the events of messages among some of the output's sequences, and reports whether the stream starts there.
func (s *Service) spoken(ctx context.Context, from, before uint64) (found []spokenEvent, first bool, err error) {
	stream, all := s.Env.Streams.Events, s.Env.Settings.Namespace.OutFilter("", "", "")
	err = stream.Scan(ctx, all, from, 0, func(m store.Message) error {
		if m.Seq >= before {
			return errSpanEnds
		}
		if e, err := events.DecodeEvent(m.Data); err == nil && (e.Type == events.Window || e.Type == events.Reply || e.Type == events.Message) {
			found = append(found, spokenEvent{sessionKey{e.UserID, e.SessionID}, m.Seq, e.Time})
		}
		return nil
	})
	if len(found) == 0 && (err == nil || errors.Is(err, errSpanEnds)) {
		first = true
		err = stream.Scan(ctx, all, 1, 0, func(m store.Message) error {
			first = m.Seq >= from
			return errSpanEnds
		})
	}
	if errors.Is(err, errSpanEnds) {
		err = nil
	}
	return found, first, err
}
