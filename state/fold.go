package state

import (
	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/topic"
)

// work is what the decider and the applier of one entry share.
type work struct {
	*Rules
	u *User
	e *Entry
	// spoken caches the result of said.
	spoken *topic.Turn
}

// Apply folds an input into u.
func (r *Rules) Apply(u *User, in Input) Outcome {
	e := &Entry{UserID: u.id, Seq: u.seq, Trace: in.Trace, Sender: in.Sender}
	e.course = course{Fold: FoldVersion, Position: in.Position, Line: in.Line}
	e.setTime(in.Time.UnixNano())
	if !in.Tick {
		e.Command, e.SessionID = in.Command, in.Command.SessionID
	}
	if in.Command.Type == events.CommandCancel {
		e.Partial = in.Partial
	}
	if r.local == nil && in.Vector != nil {
		e.Vector, e.Embedder = in.Vector, r.model
	}
	w := &work{Rules: r, u: u, e: e}
	d, a := decider{work: w, refusal: in.Rejection}, applier{work: w}
	d.decide(&a)
	return a.finish()
}

// Redecide folds an entry's command with every decision taken afresh under these rules.
func (r *Rules) Redecide(u *User, recorded *Entry) Outcome {
	if recorded.OnlyRejects() {
		return r.Replay(u, recorded)
	}
	if u.Empty() {
		u.seq = recorded.Seq
	}
	e := *recorded
	e.Seq, e.Fold, e.Steps, e.Rejection = u.seq, FoldVersion, nil, nil
	// Redaction cannot be done again, so what it decided stands.
	e.decisions = decisions{
		Issued: e.Issued, RealMetadata: e.RealMetadata, Fingerprint: e.Fingerprint, Partial: e.Partial, Vector: e.Vector, Embedder: e.Embedder,
		Counts: events.ImportCounts{Repeated: e.Counts.Repeated, Expired: e.Counts.Expired, Live: e.Counts.Live},
	}
	w := &work{Rules: r, u: u, e: &e}
	d, a := decider{work: w, recorded: recorded, refusal: recorded.Rejection}, applier{work: w}
	d.decide(&a)
	return a.finish()
}

// Replay folds an entry as it was first folded. Real values are put back only where u holds their originals.
func (r *Rules) Replay(u *User, e *Entry) Outcome {
	a := applier{work: &work{Rules: r, u: u, e: e}}
	for _, s := range e.Steps {
		a.step(s)
	}
	a.command()
	a.out.Entry = e
	return a.out
}

// finish applies the command of an entry that has just been decided.
func (a *applier) finish() Outcome {
	e := a.e
	e.CommandSeq = a.u.seq
	a.command()
	e.Digest = a.out.Digest
	if e.Command.Type != "" || e.Rejection != nil || len(e.Steps) > 0 {
		a.out.Entry = e
	}
	return a.out
}

// said returns the text of the entry's command with its vector.
func (w *work) said() topic.Turn {
	if w.spoken == nil {
		text := embeddedText(&w.e.Command)
		w.spoken = &topic.Turn{Text: text, Vector: w.vectorOf(text, w.e.Vector), Model: w.u.Embedder}
	}
	return *w.spoken
}

// vectorOf returns the vector held for a text, or else the local embedder's.
func (w *work) vectorOf(text string, held embedding.Vector) embedding.Vector {
	if held != nil || w.local == nil || w.u.Embedder != w.model {
		return held
	}
	return w.local.Vector(text)
}

// blankSession returns the entry's session as it is before its first command.
func (w *work) blankSession() *session {
	auth := &w.settings.Auth
	return &session{ID: w.e.SessionID, Turn: userTurn{Role: auth.DefaultRole, Locale: auth.DefaultLocale, Channel: w.defaultChannel}}
}
