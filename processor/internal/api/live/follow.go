package live

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrUnknown means that neither the owner nor the history has the turn.
	ErrUnknown = errors.New("there is no such turn")
	// ErrRetracted means that text which the reader was given has been replaced.
	ErrRetracted = errors.New("the answer was begun again")
)

// Follower reads one log from its start. It is for one goroutine.
type Follower struct {
	// Header is that of the version that was read last.
	Header
	// Abandoned says that the worker which took the window has stopped giving signs of life.
	Abandoned bool

	caller   Caller
	question question
	// first holds updates that were fetched before Next was called.
	first []Update
	more  bool
	given progress
}

// Follow starts to read a log. For a regenerate, turnID must name the turn that it serves.
func (c Caller) Follow(ctx context.Context, key Key, turnID string) (*Follower, error) {
	f := &Follower{caller: c, question: question{Key: key, TurnID: turnID}}
	updates, _, err := f.fetch(ctx)
	f.first = updates
	return f, err
}

// fetch returns the next updates, or with restarted the first ones of a new version.
func (f *Follower) fetch(ctx context.Context) (updates []Update, restarted bool, err error) {
	q := &f.question
	a, err := f.caller.ask(ctx, q)
	if err == nil && a.Header == nil {
		err = ErrUnknown
	}
	if err != nil {
		return nil, false, err
	}
	restarted = a.Header.Version != q.Version
	if restarted {
		q.After = 0
	}
	f.Header, f.more, f.Abandoned = *a.Header, a.More, a.Abandoned
	q.ID, q.TurnID, q.Version, q.After = f.ID, f.TurnID, f.Version, q.After+len(a.Updates)
	return a.Updates, restarted, nil
}

// next is fetch for a log that the reader has already seen.
func (f *Follower) next(ctx context.Context) (updates []Update, restarted bool, err error) {
	updates = f.first
	if len(updates) > 0 {
		f.first = nil
		return updates, false, nil
	}
	updates, restarted, err = f.fetch(ctx)
	if errors.Is(err, ErrUnknown) { // it was edited away, forgotten or erased
		return []Update{{Kind: End, Result: &Result{Outcome: Superseded, Time: time.Now()}}}, true, nil
	}
	return updates, restarted, err
}

// Next returns further updates, or none after a few seconds of silence. It must not be called
// after an [End]. Across a retry or a change of owner it goes on without repeating anything,
// and returns [ErrRetracted] if the text turns out differently.
func (f *Follower) Next(ctx context.Context) ([]Update, error) {
	updates, restarted, err := f.next(ctx)
	if err != nil {
		return nil, err
	}
	if restarted {
		f.given.restart()
	}
	return f.given.keepNew(updates)
}

// Collect returns the whole log as it stands. If quiet is not nil, it waits for the end,
// and calls quiet every few seconds of silence; an error from that ends the wait.
func (f *Follower) Collect(ctx context.Context, quiet func(*Follower) error) (all []Update, err error) {
	if quiet == nil && !f.more {
		return f.first, nil
	}
	f.question.Now = quiet == nil
	for {
		updates, restarted, err := f.next(ctx)
		if restarted {
			all = nil
		}
		all = append(all, updates...)
		if err != nil || len(all) > 0 && all[len(all)-1].Kind == End || quiet == nil && !f.more {
			return all, err
		}
		if len(updates) == 0 && quiet != nil {
			if err := quiet(f); err != nil {
				return all, err
			}
		}
	}
}

// progress is what a reader has been given, against which a new version of the log is compared.
type progress struct {
	// finished holds the ids of whole messages and of calls.
	finished map[string]bool
	// text is that of the unfinished message, of which the current version has repeated matched bytes.
	messageID string
	text      []byte
	matched   int
}

func (p *progress) restart() { p.matched = 0 }

func (p *progress) finish(id string) {
	if p.finished == nil {
		p.finished = map[string]bool{}
	}
	p.finished[id] = true
}

// keepNew returns those parts of updates that the reader lacks.
func (p *progress) keepNew(updates []Update) ([]Update, error) {
	fresh := make([]Update, 0, len(updates))
	for _, u := range updates {
		unfinished := len(p.text) > 0
		switch {
		case u.Kind == End:
			if unfinished && u.Result.Outcome == Answered {
				return fresh, ErrRetracted
			}
		case u.Kind == Approval && p.finished["call "+u.Call.ID], u.Kind != Approval && p.finished["message "+u.MessageID]:
			continue
		case unfinished && u.MessageID != p.messageID, u.Kind == MessageEnd && p.matched < len(p.text):
			return fresh, ErrRetracted
		case u.Kind == Approval:
			p.finish("call " + u.Call.ID)
		case u.Kind == MessageEnd:
			p.finish("message " + u.MessageID)
			p.text, p.matched = p.text[:0], 0
		default:
			repeated := min(len(u.Text), len(p.text)-p.matched)
			if u.Text[:repeated] != string(p.text[p.matched:p.matched+repeated]) {
				return fresh, ErrRetracted
			}
			p.matched += len(u.Text)
			u.Text = u.Text[repeated:]
			p.messageID, p.text = u.MessageID, append(p.text, u.Text...)
			if u.Text == "" {
				continue
			}
		}
		fresh = append(fresh, u)
	}
	return fresh, nil
}
