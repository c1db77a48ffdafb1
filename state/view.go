package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
)

// View is everything held for a user, for operators and for the user's export.
type View struct {
	UserID         string            `json:"userId"`
	Seq            uint64            `json:"seq"`
	Profile        map[string]string `json:"profile,omitempty"`
	FrequentTopics []string          `json:"frequentTopics,omitempty"`
	Timezone       string            `json:"timezone,omitzero"`
	// Usage totals what workers reported, by persona. TokensToday counts towards limits.tokensPerDay.
	Usage       map[string]events.Usage `json:"usage,omitempty"`
	TokensToday int                     `json:"tokensToday,omitzero"`
	Sessions    []SessionView           `json:"sessions"`
	Memories    []events.Memory         `json:"memories"`
}

// SessionView is one session. A closed one has only what its next episode inherits.
type SessionView struct {
	SessionID  string    `json:"sessionId"`
	Open       bool      `json:"open"`
	LastActive time.Time `json:"lastActive"`
	// State says who answers. Approvals are the calls that wait for one.
	State     events.State   `json:"state"`
	Approvals []ApprovalView `json:"approvals,omitempty"`
	// TurnID is the latest user turn.
	TurnID string `json:"turnId,omitzero"`
	// Deadline is when the session next does something by itself, such as time out a call or close.
	Deadline  time.Time      `json:"deadline,omitzero"`
	Role      string         `json:"role"`
	Locale    string         `json:"locale"`
	Persona   string         `json:"persona"`
	Channel   string         `json:"channel"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`
	UserTurns int            `json:"userTurns"`
	Topic     int            `json:"topic"`
	// Awaiting is the causeId of the window that has no answer yet.
	Awaiting     string        `json:"awaiting,omitzero"`
	OpenCalls    []string      `json:"openCalls,omitempty"`
	Instructions string        `json:"instructions,omitzero"`
	Plan         string        `json:"plan,omitzero"`
	Summary      string        `json:"summary,omitzero"`
	Tokens       events.Tokens `json:"tokens"`
	Turns        []TurnView    `json:"turns"`
	// Offloaded holds the whole of each tool result that a window shows a preview of, by call id.
	Offloaded map[string]string `json:"offloaded,omitempty"`
	// Originals holds the real value of each placeholder that resolves in the session. Clear it wherever real values must not show.
	Originals map[string]string `json:"originals,omitempty"`
}

// ApprovalView is a call that waits for approval. Its arguments are redacted.
type ApprovalView struct {
	CallID    string         `json:"callId"`
	TurnID    string         `json:"turnId"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Approver  string         `json:"approver"`
	Deadline  time.Time      `json:"deadline"`
}

// TurnView is one message, in the window or parked.
type TurnView struct {
	// Kind is user, assistant or tool, or for Turnfold's own messages memories, note or late-result.
	Kind      string            `json:"kind"`
	ID        string            `json:"id,omitzero"`
	Name      string            `json:"name,omitzero"`
	Time      time.Time         `json:"time,omitzero"`
	Text      string            `json:"text"`
	Media     []events.Part     `json:"media,omitempty"`
	ToolCalls []events.ToolCall `json:"toolCalls,omitempty"`
	Tokens    int               `json:"tokens"`
	// Topic has a change and a score on user turns only.
	Topic  events.Topic `json:"topic"`
	Parked bool         `json:"parked,omitzero"`
}

// Describe returns everything held for u. It changes nothing that a later event depends on.
func (r *Rules) Describe(u *User) View {
	view := View{UserID: u.id, Seq: u.seq, Profile: u.profile(), FrequentTopics: u.frequentTopics(), Timezone: u.Timezone}
	view.Usage, view.TokensToday = maps.Clone(u.Usage.ByPersona), r.tokensToday(u, u.Now)
	view.Sessions = r.DescribeSessions(u, "")
	for _, hit := range u.memory.All() {
		view.Memories = append(view.Memories, eventMemory(new(memoryOf(&hit))))
	}
	return view
}

// DescribeSessions returns u's session with an id, or all of them if id is empty.
func (r *Rules) DescribeSessions(u *User, id string) (views []SessionView) {
	for _, s := range u.Sessions {
		if id == "" || s.ID == id {
			views = append(views, r.describeSession(u, *s))
		}
	}
	slices.SortFunc(views, func(a, b SessionView) int { return cmp.Compare(a.SessionID, b.SessionID) })
	return views
}

func (r *Rules) describeSession(u *User, s session) SessionView {
	if s.History.Summary != nil {
		s.History.Summary = new(*s.History.Summary) // counting may write its message
	}
	editor := r.editAt(u.id, &s, u.Now)
	view := SessionView{
		SessionID: s.ID, Open: s.isOpen(), State: s.Phase.state(), TurnID: s.Turn.ID, LastActive: timeOf(s.Active),
		Role: s.Turn.Role, Locale: s.Turn.Locale, Persona: r.persona(&s).Name, Channel: s.Turn.Channel, Metadata: s.Turn.Metadata,
		UserTurns: s.Turns, Topic: s.Topics.Current, Awaiting: s.Windows.Awaiting,
		Instructions: s.Instructions, Plan: s.Plan, Summary: editor.SummaryText(),
		Offloaded: map[string]string{}, Originals: map[string]string{},
	}
	for _, piece := range u.results.pieces {
		for _, body := range piece.Bodies {
			if piece.SessionID == s.ID {
				view.Offloaded[body.ID] = body.Text
			}
		}
	}
	for token := range u.originals.byToken {
		if value, ok := (values{u, s.Episode}).Value(token); ok {
			view.Originals[token] = value
		}
	}
	if !s.isOpen() {
		return view
	}
	view.Deadline, view.Tokens = timeOf(r.nextDeadline(&s).At), editor.Tokens()
	for _, c := range s.Calls {
		if c.State == callOpen {
			view.OpenCalls = append(view.OpenCalls, c.Tool)
		}
	}
	for _, parked := range s.History.Parked {
		view.Turns = appendTurns(view.Turns, parked.Messages, true)
	}
	view.Turns = appendTurns(view.Turns, s.History.Messages, false)
	view.Approvals = s.approvals()
	return view
}

func (s *session) approvals() (views []ApprovalView) {
	for c := range s.pendingCalls {
		view := ApprovalView{CallID: c.ID, TurnID: c.TurnID, Name: c.Pending.Tool, Arguments: c.Pending.Arguments, Approver: c.Pending.Approver}
		for _, d := range s.Deadlines {
			if d.Call == c.Hash {
				view.Deadline = timeOf(d.At)
			}
		}
		views = append(views, view)
	}
	return views
}

// Progress is where a session stands with its latest user turn.
type Progress struct {
	TurnID string
	State  events.State
	// Working says that the bot owes an answer, and needs no person for it.
	Working bool
	// Approvals counts the calls that wait for one.
	Approvals int
	// Awaiting is the causeId of the window that has no answer yet.
	Awaiting string
}

// Progress describes a session without reading its messages.
func (u *User) Progress(sessionID string) Progress {
	s := u.session(sessionID)
	if s == nil {
		return Progress{State: events.StateBot}
	}
	p := Progress{TurnID: s.Turn.ID, State: s.Phase.state(), Awaiting: s.Windows.Awaiting}
	p.Working = s.Phase == phaseBot && (!s.botIsIdle() || s.Deadlines.has(stepToolTimeout))
	for c := range s.pendingCalls {
		p.Approvals++
		p.Working = p.Working && !c.blocks()
	}
	return p
}

func appendTurns(turns []TurnView, messages []window.Message, parked bool) []TurnView {
	for i := range messages {
		m := &messages[i]
		turn := TurnView{
			Kind: m.Kind.String(), ID: m.ID, Name: m.Speaker, Text: m.Text(), Media: m.Media(), ToolCalls: m.Calls(),
			Tokens: int(m.Tokens), Topic: events.Topic{ID: int(m.Topic)}, Parked: parked,
		}
		if m.Time != 0 {
			turn.Time = timeOf(m.Time)
		}
		if m.Kind == window.User {
			turn.Topic.Change, turn.Topic.Score = m.Change.String(), float64(m.Score)/1000
		}
		turns = append(turns, turn)
	}
	return turns
}
