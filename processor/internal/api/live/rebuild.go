package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/state"
	"github.com/turnfold/turnfold/state/transcript"
)

// The kinds of [query.Item] that a log is made from.
var (
	userItem, assistantItem = transcript.User.String(), transcript.Assistant.String()
	callItem, approvalItem  = transcript.Call.String(), transcript.Approval.String()
	failedItem, handoffItem = transcript.Failed.String(), transcript.Handoff.String()
	closedItem              = transcript.Closed.String()
)

// historian reads real values. The log's readers have been checked before.
var historian = &identity.Principal{Kinds: events.PartiesOf(events.PartyChannel)}

// history returns a session's items from the user turn or approval that has an id, through
// the next user turn. It returns none if there is no such item.
func (r *Relay) history(ctx context.Context, key Key, id string) (items []query.Item, err error) {
	_, err = FindItem(ctx, r.queries, historian, key, func(item *query.Item) bool {
		found := item.CommandID == id && (item.Kind == userItem || item.Kind == approvalItem)
		if item.Kind == userItem && !found {
			items = items[:0]
		}
		items = append(items, *item)
		return found
	})
	if errors.Is(err, query.ErrNotFound) {
		return nil, nil
	}
	slices.Reverse(items)
	return items, err
}

// FindItem walks a session's history from its end, and returns the first item that is wanted, or [query.ErrNotFound].
func FindItem(ctx context.Context, queries *query.Service, p *identity.Principal, key Key, wanted func(*query.Item) bool) (*query.Item, error) {
	request := query.HistoryRequest{SessionID: key.SessionID, Backward: true, Everything: true, Limit: 16}
	for {
		page, err := queries.History(ctx, p, key.UserID, request)
		if err != nil {
			return nil, err
		}
		for i := range page.Data {
			if wanted(&page.Data[i]) {
				return &page.Data[i], nil
			}
		}
		if page.Next == "" {
			return nil, query.ErrNotFound
		}
		request.After, request.Limit = page.Next, min(4*request.Limit, query.MaxLimit)
	}
}

// rebuild makes a log from the history, or returns nil if that does not have the turn.
func (r *Relay) rebuild(ctx context.Context, sh *shard, q *question) (*turnLog, error) {
	key, turnID := q.Key, q.TurnID
	if key.ID == "" {
		a, err := r.status(ctx, sh, q)
		if err != nil || !a.Status.Working {
			return nil, err
		}
		turnID = a.Status.TurnID
	}
	for {
		l, settled, err := r.tryRebuild(ctx, sh, key, turnID)
		if settled || err != nil {
			return l, err
		}
	}
}

// tryRebuild is not settled if the session changed while its history was read.
func (r *Relay) tryRebuild(ctx context.Context, sh *shard, key Key, turnID string) (l *turnLog, settled bool, err error) {
	sh.mu.Lock()
	s := sh.ensure(key.UserID, key.SessionID)
	s.rebuilding++
	changes := s.changes
	sh.mu.Unlock()
	defer func() {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		s.rebuilding--
		sh.release(s)
	}()

	var items []query.Item
	if key.ID != "" {
		items, err = r.history(ctx, key, key.ID)
	}
	byTurn := err == nil && len(items) == 0 && turnID != "" && turnID != key.ID
	if byTurn {
		items, err = r.history(ctx, key, turnID)
	}
	if err != nil || len(items) == 0 {
		return nil, true, err
	}
	err = r.read(ctx, key.UserID, func(u *state.User, _ *state.Rules) {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		l = sh.log(key)
		settled = l != nil || s.changes == changes
		if l != nil || !settled {
			return
		}
		progress := progressOf(u, key.SessionID)
		if byTurn {
			items = lastStretch(items, progress.Working)
		}
		l = logOf(cmp.Or(key.ID, rand.Text()), items, progress)
		if l.ended() {
			sh.keep(s, l)
		} else {
			s.start(l)
		}
	})
	return l, settled, err
}

// lastStretch skips to where the work on a turn last began: an approval, or a failure that was tried again.
func lastStretch(items []query.Item, working bool) []query.Item {
	start := 0
	for i := 1; i < len(items) && items[i].Kind != userItem; i++ {
		retried := items[i].Kind == failedItem && (working || i+1 < len(items) && items[i+1].TurnID == items[i].TurnID)
		if retried || items[i].Kind == approvalItem {
			start = i
		}
	}
	return items[start:]
}

// logOf replays the items that followed a log's command, which is the first.
func logOf(id string, items []query.Item, progress state.Progress) *turnLog {
	l := newLog(Header{ID: id, TurnID: items[0].TurnID, Time: items[0].Time})
	last, waits := l.Time, false
	for i := 1; i < len(items); i++ {
		item := &items[i]
		waits = waits || item.Kind == callItem && item.Approver != ""
		result := l.replay(item, items[i+1:])
		if waits && (item.Kind == approvalItem || result.Outcome == Superseded) {
			result.Outcome = AwaitingApproval
		}
		last = item.Time
		if result.Outcome != "" {
			result.Time = last
			l.end(result)
			return l
		}
	}
	if !progress.Working {
		l.end(idleResult(progress, last))
	}
	return l
}

// replay adds an item to the log, and returns a result if the item ends it.
func (l *turnLog) replay(item *query.Item, later []query.Item) Result {
	l.usage.Add(item.Usage)
	switch item.Kind {
	case assistantItem:
		if item.Human {
			return Result{Outcome: HandedOff, State: events.StateHuman}
		}
		if item.TurnID == "" {
			return Result{}
		}
		// What its command brought next tells an interim message, and a cancelled one, from an answer.
		messageID, text := cmp.Or(item.ReplyTo, item.CommandID), item.Content.String()
		more := len(later) > 0 && later[0].CommandID == item.CommandID
		if more && later[0].Kind == failedItem {
			l.write(messageID, text)
			return Result{}
		}
		interim := more && later[0].Kind == callItem
		handsOver := slices.ContainsFunc(later, func(next query.Item) bool { return next.Kind == handoffItem && next.CommandID == item.CommandID })
		l.complete(messageID, text, interim && !handsOver)
		if !interim {
			return Result{Outcome: Answered, FinishReason: item.FinishReason}
		}
	case callItem:
		if item.Approver == events.ApproverUser {
			l.ask(&Call{item.CallID, item.Name, item.Arguments})
		}
	case failedItem:
		return failure(item.Reason)
	case handoffItem:
		if item.State != events.StateBot {
			return Result{Outcome: HandedOff, State: item.State}
		}
	case userItem, closedItem:
		return Result{Outcome: Superseded}
	}
	return Result{}
}
