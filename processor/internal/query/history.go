package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state/transcript"
)

// pageBytes ends a page early, so that one of large pictures stays a small job.
const pageBytes = 2 << 20

// HistoryRequest asks for a page of a session's history.
type HistoryRequest struct {
	SessionID string `json:"sessionId"`
	// After is the Next of the page before, or an item's ID or Cursor.
	After string `json:"after"`
	Limit int    `json:"limit"`
	// Backward starts at the newest item, and goes on to those before After.
	Backward bool `json:"backward"`
	// Everything adds calls, results and the other items to the messages.
	Everything bool `json:"everything"`
}

// HistoryPage is some items in the order that was asked for. Next is "" on the last page,
// and only there: a page of large items may be shorter than its limit.
type HistoryPage struct {
	Data []Item `json:"data"`
	Next string `json:"next"`
	// Status is the session's at the same moment.
	Status Status `json:"status"`
	// Redacted says that the texts hold placeholders in place of real values.
	Redacted bool `json:"redacted"`
}

// History returns a page of a session's history, or [ErrNotFound] as [Service.Session] does.
func (s *Service) History(ctx context.Context, p *identity.Principal, userID string, request HistoryRequest) (HistoryPage, error) {
	return getHistory.ask(ctx, s, p, userID, request)
}

var getHistory = define("history", func(r *reading, request HistoryRequest) (HistoryPage, error) {
	id := request.SessionID
	limit, err := pageLimit(request.Limit)
	if err != nil || id == "" {
		return HistoryPage{}, cmp.Or(err, errNoSession)
	}
	reader, err := r.begin(id)
	if err != nil {
		return HistoryPage{}, err
	}
	after, known := positionOf(reader, id, request.After)
	page, bytes := HistoryPage{Data: []Item{}}, 0
	for _, stored := range reader.Walk(id, after, request.Backward) {
		if !request.Everything && !stored.Kind.IsMessage() {
			continue
		}
		if len(page.Data) == limit || bytes > pageBytes {
			page.Next = page.Data[len(page.Data)-1].Cursor
			break
		}
		page.Data, bytes = append(page.Data, ItemOf(stored)), bytes+stored.Content.Size()+len(stored.Arguments)
	}
	exists := r.status(id).Open || slices.ContainsFunc(page.Data, func(item Item) bool { return item.ID != item.Cursor })
	if !exists {
		_, exists = reader.Session(id)
	}
	switch {
	case reader.Err() != nil:
		return HistoryPage{}, r.finish(reader)
	case !exists:
		return HistoryPage{}, errNoSession
	case !known:
		return HistoryPage{}, fmt.Errorf(`%w: after must be the id of one of the session's messages, or the "next" of an earlier page`, ErrInvalid)
	}
	reveal := r.seesReal(id)
	page.Status, page.Redacted = r.showStatus(id, reveal), !reveal
	r.showItems(page.Data, reveal)
	err = r.finish(reader)
	return page, err
})

// positionOf returns the position that a request's After names, which is 0 for none.
func positionOf(reader *transcript.Reader, sessionID, after string) (position uint64, known bool) {
	if position, ok := parseItemCursor(after); ok || after == "" {
		return position, true
	}
	for _, stored := range reader.Walk(sessionID, 0, true) {
		if stored.ID == after && stored.Kind.IsMessage() {
			return stored.Position, true
		}
	}
	return 0, false
}

// TurnRequest names a user turn. Without a SessionID, all of the user's history is searched, newest first.
type TurnRequest struct {
	SessionID string `json:"sessionId"`
	TurnID    string `json:"turnId"`
}

// Turn is a user turn and all that served it.
type Turn struct {
	SessionID string `json:"sessionId"`
	// Items are oldest first, and start with the user's message.
	Items []Item `json:"items"`
	// Latest says that the session has no later user turn.
	Latest bool `json:"latest"`
	// Status is the session's at the same moment.
	Status Status `json:"status"`
	// Redacted says that the texts hold placeholders in place of real values.
	Redacted bool `json:"redacted"`
}

// Turn returns a turn, or [ErrNotFound] if it is unknown, not folded yet, withdrawn, forgotten or expired.
func (s *Service) Turn(ctx context.Context, p *identity.Principal, userID string, request TurnRequest) (Turn, error) {
	return getTurn.ask(ctx, s, p, userID, request)
}

var getTurn = define("turn", func(r *reading, request TurnRequest) (Turn, error) {
	reader, err := r.begin(request.SessionID)
	if err != nil {
		return Turn{}, err
	}
	served, spoke := map[string][]Item{}, map[string]bool{}
	for id, stored := range reader.Walk(request.SessionID, 0, true) {
		switch {
		case stored.Kind == transcript.User && stored.ID == request.TurnID:
			reveal := r.seesReal(id)
			turn := Turn{id, append(served[id], ItemOf(stored)), !spoke[id], r.showStatus(id, reveal), !reveal}
			slices.Reverse(turn.Items)
			r.showItems(turn.Items, reveal)
			err := r.finish(reader)
			return turn, err
		case stored.Kind == transcript.User:
			spoke[id] = true
		case stored.TurnID == request.TurnID:
			served[id] = append(served[id], ItemOf(stored))
		}
	}
	return Turn{}, cmp.Or(r.finish(reader), fmt.Errorf("%w: the user has no such turn", ErrNotFound))
})
