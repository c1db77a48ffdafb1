package state

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

const rememberedAnswers = 128

// continueNote ends a window whose history would otherwise end on the assistant's own words.
const continueNote = "Go on with the user's latest request."

// windows follows the turn that a session serves, and tells which of its windows can be answered.
type windows struct {
	// Awaiting is the cause of the one that can, and Answered holds hashes of the causes of those that were.
	Awaiting string   `cbor:"1,keyasint,omitempty"`
	Answered []uint64 `cbor:"2,keyasint,omitempty"`
	// Owed says that the user is still to get a reply, or a failed event.
	Owed bool `cbor:"3,keyasint,omitempty"`
	// Steps counts the turn's windows.
	Steps int `cbor:"4,keyasint,omitempty"`
	// Topic is what the next window reports, if a message of its burst changed the topic.
	Topic topicDecision `cbor:"5,keyasint,omitzero"`
	// BurstStart is when the first message came that the next window waits for.
	BurstStart int64 `cbor:"6,keyasint,omitempty"`
	// Untold says that an earlier call's outcome came after the awaited window was made.
	Untold bool `cbor:"7,keyasint,omitempty"`
	// Earlier are the turns before this one that had no window of their own, and end with it.
	Earlier []string `cbor:"8,keyasint,omitempty"`
}

// begin starts serving a new turn, after the one with the id last.
func (w *windows) begin(last string) {
	const maxEarlier = 16
	if !w.Owed {
		w.Earlier = nil
	} else if w.Steps == 0 {
		w.Earlier = append(slices.Clone(w.Earlier[max(len(w.Earlier)+1-maxEarlier, 0):]), last)
	}
	w.Owed, w.Steps = true, 0
}

// earlierTurns lists them for an event, while they are still to end.
func (w *windows) earlierTurns() []string {
	if !w.Owed {
		return nil
	}
	return w.Earlier
}

// answered ends the wait for the window that is out, if any.
func (w *windows) answered() {
	if w.Awaiting == "" {
		return
	}
	if len(w.Answered) == rememberedAnswers {
		w.Answered = slices.Delete(w.Answered, 0, 1)
	}
	w.Answered, w.Awaiting = append(w.Answered, xxhash.Sum64String(w.Awaiting)), ""
}

// supersede makes sure that no window that is out can be answered, and that none is waiting for a burst to end.
func (s *session) supersede() {
	s.Windows.Awaiting, s.Windows.BurstStart, s.Windows.Untold = "", 0, false
	s.Deadlines.clear(stepEndBurst)
}

// botIsIdle reports whether the bot has the session and nothing in hand.
func (s *session) botIsIdle() bool {
	return s.Phase == phaseBot && s.Windows.Awaiting == "" && !s.Deadlines.has(stepEndBurst) && !s.blocked()
}

// askModel is the only way to a window. It gives none while a person has the session,
// and fails the turn instead if that has had its share.
func (a *applier) askModel(s *session, editor *window.Editor) {
	s.supersede()
	switch {
	case s.Phase != phaseBot:
	case s.blocked(): // only after entries were lost; the calls' results or their timeout bring the window
	case a.budgetSpent:
		a.failTurn(s, events.ReasonOverBudget)
	case s.Windows.Steps >= a.settings.Conversation.MaxStepsPerTurn:
		a.failTurn(s, events.ReasonTooManySteps)
	default:
		a.emitWindow(s, editor)
		return
	}
	editor.Trim()
}

func (a *applier) emitWindow(s *session, editor *window.Editor) {
	if s.History.EndsOnAssistant() {
		editor.AddNote(continueNote)
	}
	request := scratch.Get().(*[]byte)
	defer scratch.Put(request)
	var made window.Window
	*request, made = editor.Render((*request)[:0])

	e, decision := a.event(events.Window, s), s.Windows.Topic
	e.Request, e.Persona, e.Tokens, e.StablePrefix = *request, a.persona(s).Name, made.Tokens, made.StablePrefix
	e.Topic = events.Topic{ID: s.Topics.Current, Change: decision.Change.String(), Score: decision.Score}
	for i := range s.Recalled {
		if memory := &s.Recalled[i]; s.History.Shows(memory) {
			e.Memories = append(e.Memories, eventMemory(memory))
		}
	}
	a.emit(&e, e.Persona)
	s.Windows.Awaiting, s.Windows.Owed, s.Windows.Topic = a.cause, true, topicDecision{}
	s.Windows.Steps++
	s.Active = a.now // the model has the whole idle time to answer
}

// failTurn ends the turn without a reply. It says so only if the user is still waiting.
func (a *applier) failTurn(s *session, reason string) {
	s.supersede()
	if !s.Windows.Owed {
		return
	}
	event := a.event(events.Failed, s)
	event.Reason, event.EarlierTurnIDs = reason, s.Windows.earlierTurns()
	s.Windows.Owed = false
	a.emit(&event, s.Turn.Channel)
	a.transcribe(s, transcript.Item{Kind: transcript.Failed, Reason: reason})
}

// awaitQuiet puts the window off until the user has stopped typing, or the burst has lasted too long.
func (a *applier) awaitQuiet(s *session, quiet int64) {
	const longestBurst = 5
	s.Windows.Awaiting, s.Windows.BurstStart = "", cmp.Or(s.Windows.BurstStart, a.now)
	s.Deadlines.set(deadline{Kind: stepEndBurst, At: min(a.now+quiet, s.Windows.BurstStart+longestBurst*quiet)})
}

func (a *applier) endBurst(s *session) {
	a.cause = s.Turn.ID
	editor := a.edit(s)
	a.askModel(s, &editor)
	a.endEdit(s, &editor)
}
