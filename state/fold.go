package state

import (
	"cmp"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/identity"
)

// Input is one thing that reaches the fold: a command, a refusal or a tick.
type Input struct {
	// Time is when the broker stored it. For one user, an earlier time counts as the latest so far.
	Time time.Time
	// Command must have passed [events.Command.Validate]. Apply does not change what it points to.
	Command events.Command
	Sender  identity.Sender
	// Vector is a remote embedder's for [Rules.TextToEmbed], or nil.
	Vector embedding.Vector
	// Rejection is a refusal from before the fold. It is emitted, and the user is not touched.
	Rejection *events.Rejection
	// Tick asks only to settle what has fallen due.
	Tick bool
	// Partial is, for a cancel command, [Draft.Seen] of the answer that the session waits for.
	Partial string
	// Trace is the traceparent header, which the entry keeps.
	Trace string
	// Position is the input's place in its stream. It keeps the ids of equal rejections apart.
	Position uint64
	// Line, if not 0, is the place in a file that a rejection names.
	Line int
}

// Outcome is what an input led to.
type Outcome struct {
	// Entry is nil if nothing happened, as for a repeat or an early tick.
	Entry  *Entry
	Events []Output
	// Digest is a hash of the events in their redacted form.
	Digest uint64
	// OriginalsChanged says that [User.Originals] must be stored before the entry is.
	OriginalsChanged bool
	// Erased says that all that is stored for the user must be destroyed.
	Erased bool
	// Forgetting, unless nil, says which stored events must be deleted before these are published.
	Forgetting *Forgetting
	// Incomplete says that a replayed entry concerns a session whose opening
	// was never replayed. That session's events are missing, so Digest differs.
	Incomplete bool
	// Expired is redacted conversation with no link to the user, as JSON Lines, for the archive.
	Expired []byte
}

// Output is an event, ready to be published.
type Output struct {
	Type  events.Type
	Route string
	JSON  []byte
	// Abridged marks a second form of the next event, for users and channels. It is
	// published like any other, but is not to be printed or counted.
	Abridged bool
	// SessionID is the event's. Persona and Usage are set on the first event of a model's answer.
	SessionID, Persona string
	Usage              events.Usage
	// Code is a rejection's; Change and Tokens are a window's.
	Code   events.Code
	Change string
	Tokens int
}

type mode uint8

const (
	live       mode = iota
	rethinking      // deciding afresh on a command that is already redacted
	replaying       // obeying the entry
)

// fold is the work on one entry.
type fold struct {
	*Rules
	u    *User
	e    *Entry
	mode mode
	// now and cause belong to the events being made: the command's, or those of something that fell due.
	now   int64
	cause string
	out   Outcome
	// written holds, by call, the arguments that placeholders cannot restore. It never reaches the entry.
	written map[int]string
}

// Apply folds an input into u.
func (r *Rules) Apply(u *User, in Input) Outcome {
	e := &Entry{UserID: u.id, Time: in.Time, Seq: u.seq, Trace: in.Trace, Sender: in.Sender, position: in.Position, line: in.Line}
	if !in.Tick {
		e.Command, e.SessionID = in.Command, in.Command.SessionID
	}
	if r.local == nil && in.Vector != nil {
		e.vector, e.model = in.Vector, r.model
	}
	f := fold{Rules: r, u: u, e: e, mode: live}
	if in.Rejection != nil {
		f.reject(in.Rejection)
	} else {
		f.decide()
	}
	return f.record()
}

// Redecide folds an entry's command with every decision taken afresh under these rules.
func (r *Rules) Redecide(u *User, recorded *Entry) Outcome {
	if recorded.Rejected() {
		return r.Replay(u, recorded)
	}
	e := *recorded
	if u.Empty() {
		u.seq = e.Seq
	}
	e.Seq, e.steps, e.expired, e.audience = u.seq, nil, false, nil
	f := fold{Rules: r, u: u, e: &e, mode: rethinking}
	if rejection := e.rejection; rejection != nil {
		f.begin()
		f.settle()
		f.reject(rejection)
	} else {
		f.decide()
	}
	return f.record()
}

// Replay folds an entry as it was first folded. Real values are put back only where u holds their originals.
func (r *Rules) Replay(u *User, e *Entry) Outcome {
	f := fold{Rules: r, u: u, e: e, mode: replaying}
	if !e.Rejected() {
		u.seq = e.Seq
		f.adapt()
		for _, step := range e.steps {
			f.replayStep(step)
		}
		if e.expired {
			f.expire(e.Time.UnixNano())
		}
		u.seq = e.commandSeq
	}
	switch {
	case e.rejection != nil:
		f.emitRejection()
	case e.Erases():
		f.erase()
	case e.Command.Type != "":
		f.replayCommand()
	}
	f.out.Entry = e
	return f.out
}

func (f *fold) record() Outcome {
	e := f.e
	e.Digest = f.out.Digest
	if e.Command.Type != "" || e.rejection != nil || len(e.steps) > 0 || e.expired {
		f.out.Entry = e
	}
	return f.out
}

func (f *fold) begin() {
	f.e.Time = timeOf(max(f.e.Time.UnixNano(), f.u.Now, 1))
}

// decide takes the decisions on a command, notes them in the entry, and folds it.
func (f *fold) decide() {
	u, e, c := f.u, f.e, &f.e.Command
	f.begin()
	e.commandSeq = u.seq
	if c.Type == events.CommandErase && !f.isRepeat() {
		f.erase()
		return
	}
	f.settle()
	if c.Type == "" || f.isRepeat() || u.erased() && (c.Type == events.CommandReset || c.Type == events.CommandClose) {
		e.dropCommand()
		return
	}

	s := u.session(c.SessionID)
	if s == nil && f.mode == rethinking {
		s = e.inheritance()
	}
	rollsOver := c.Role == events.RoleUser && s.isOpen() && s.Turns >= f.settings.Conversation.MaxTurnsPerSession
	e.opens = rollsOver || !s.isOpen() && opensSession(c)
	e.bare = u.erased() && c.Type == events.CommandRecall
	if e.run = 0; e.opens {
		e.run = u.Runs + 1
	} else if s != nil && c.Type != events.CommandRecall {
		e.run = s.Run
	}

	if rejection := f.checkTimely(s); rejection != nil {
		f.reject(rejection)
		return
	}
	mint := f.redact()
	if rejection := cmp.Or(f.checkTask(s), f.checkSize(s)); rejection != nil {
		f.reject(rejection)
		return
	}
	f.adapt()
	f.commit(mint)
	if s.isOpen() && rollsOver {
		f.step(step{kind: closeFull, run: s.Run, time: e.Time.UnixNano()}, s)
	}
	f.makeRoom(s)
	if e.inherited = nil; e.opens && s != nil {
		e.inherited = encode(s)
	}
	e.commandSeq = u.seq
	f.execute(s)
}

func (f *fold) isRepeat() bool { return f.u.Seen.has(commandHash(f.e.Command.ID, f.e.Sender.Kind)) }

func opensSession(c *events.Command) bool {
	return c.Type == events.CommandTask || c.Role == events.RoleUser || c.Role == events.RoleAssistant
}

func (f *fold) replayCommand() {
	e := f.e
	if e.opens {
		f.execute(e.inheritance())
		return
	}
	s := f.u.run(e.run)
	if e.run != 0 && s == nil {
		f.out.Incomplete = true
		return
	}
	f.execute(s)
}

// execute folds an accepted command into its session, which may be closed or nil.
func (f *fold) execute(s *session) {
	u, e, c := f.u, f.e, &f.e.Command
	f.now, f.cause = e.Time.UnixNano(), c.ID
	if e.bare {
		c.Query, e.vector = "", nil
		f.answerRecall()
		return
	}
	u.Now, u.Active = max(u.Now, f.now), f.now
	u.Seen.add(commandHash(c.ID, e.Sender.Kind))
	u.issue(e.issued)
	if e.opens {
		s = f.open(s)
	}
	switch c.Type {
	case events.CommandTurn:
		f.turn(s)
	case events.CommandTask:
		f.task(s)
	case events.CommandReset:
		f.reset(s)
	case events.CommandClose:
		if s.isOpen() {
			f.close(s, events.ReasonRequested)
		}
	case events.CommandRecall:
		f.answerRecall()
	case events.CommandSummary:
		s.History.Summary.Accept(c.ReplyTo, c.Text)
	case events.CommandFail:
		f.fail(s)
	}
	if s != nil {
		s.measure()
	}
}

// adapt brings the counts and the vectors held in line with the tokenizer and the embedder in use.
func (f *fold) adapt() {
	u := f.u
	if name := f.settings.Conversation.Window.Tokenizer; u.Tokenizer != name {
		u.Tokenizer = name
		for _, s := range u.Sessions {
			s.History.Recount(f.counter)
		}
	}
	if model := cmp.Or(f.e.model, f.model, u.Model); u.Model != model {
		u.Model = model
		for _, s := range u.Sessions {
			s.History.DropVectors()
			for i := range s.Openers {
				s.Openers[i].Vector = nil
			}
		}
		if f.local != nil {
			u.memory.Reembed(f.local)
		}
	}
}
