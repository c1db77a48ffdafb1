package state_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/tokens"
	"github.com/turnfold/turnfold/state"
)

var (
	validCallID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	validName   = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
)

// event is an event as a consumer reads it.
type event struct {
	events.Event
	route    string
	messages []message
	tools    string
}

type message struct {
	Role       string            `json:"role"`
	Content    events.Content    `json:"content"`
	Name       string            `json:"name"`
	ToolCalls  []events.ToolCall `json:"tool_calls"`
	ToolCallID string            `json:"tool_call_id"`

	raw jsontext.Value
}

// text returns the text of all messages.
func (e event) text() string {
	var all strings.Builder
	for _, m := range e.messages {
		all.WriteString(m.Content.String() + "\n")
	}
	return all.String()
}

// last returns the last message's text. Of merged user messages and notes it returns the last one.
func (e event) last() string {
	m := e.messages[len(e.messages)-1]
	text := m.Content.String()
	if i := strings.LastIndex(text, "\n\n"); i >= 0 && m.Role == "user" {
		return text[i+2:]
	}
	return text
}

// roles spells the messages' roles with a letter each.
func (e event) roles() string {
	var letters []byte
	for _, m := range e.messages {
		letters = append(letters, m.Role[0]-'a'+'A')
	}
	return string(letters)
}

// holds reports whether a message has exactly this text, alone or merged with its neighbours. The record does not count.
func (e event) holds(text string) bool {
	return slices.ContainsFunc(e.messages, func(m message) bool {
		return strings.Contains("\n\n"+m.Content.String()+"\n\n", "\n\n"+text+"\n\n")
	})
}

// auditor checks one user's events, knowing nothing of how they are made.
type auditor struct {
	seq     uint64
	ids     map[string]bool
	windows map[string]event // the last of each open session
}

func (a *auditor) read(t testing.TB, s *settings.Settings, output state.Output) event {
	t.Helper()
	if a.ids == nil {
		a.ids, a.windows = map[string]bool{}, map[string]event{}
	}
	e := event{route: output.Route}
	if err := json.Unmarshal(output.JSON, &e.Event); err != nil || len(output.JSON) > maxStored {
		t.Fatalf("an event of %d bytes: %v\n%.2000s", len(output.JSON), err, output.JSON)
	}
	if e.Type != events.Rejected {
		a.seq++
		equal(t, "seq", e.Seq, a.seq)
	}
	// A call that waits for approval is named once more, by the decision.
	callID := e.CallID
	if e.Type == events.ApprovalRequested {
		callID = "requested " + callID
	}
	for _, id := range []string{e.ID, callID} {
		if id != "" && a.ids[id] {
			t.Fatalf("the id %s is used twice", id)
		}
		a.ids[id] = true
	}
	if e.Request != nil {
		e.readRequest(t)
		if fault := e.providerFault(); fault != "" {
			t.Fatalf("%s in %s:\n%.4000s", fault, e.roles(), e.Request)
		}
	}
	switch e.Type {
	case events.Window:
		a.checkWindow(t, s, e)
	case events.Closed:
		delete(a.windows, e.SessionID)
	case events.Erased:
		clear(a.windows)
	}
	return e
}

func (e *event) readRequest(t testing.TB) {
	t.Helper()
	var request struct {
		Messages []jsontext.Value `json:"messages"`
		Tools    jsontext.Value   `json:"tools"`
	}
	if err := json.Unmarshal(e.Request, &request); err != nil {
		t.Fatal(err)
	}
	e.tools = string(request.Tools)
	for _, raw := range request.Messages {
		m := message{raw: raw}
		if err := json.Unmarshal(raw, &m); err != nil {
			t.Fatal(err)
		}
		e.messages = append(e.messages, m)
	}
}

// providerFault names a rule of some provider that the request breaks.
func (e *event) providerFault() string {
	if roles := e.roles(); !strings.HasPrefix(roles, "SU") || strings.Count(roles, "S") > 1 || strings.HasSuffix(roles, "A") {
		return "roles out of order"
	}
	if roles := e.roles(); strings.Contains(roles, "UU") || strings.Contains(roles, "AA") {
		return "one role twice in a row"
	} else if strings.Contains(roles, "T") && e.tools == "" {
		return "calls in a request with no tools"
	}
	var waiting, ids []string
	for _, m := range e.messages {
		blankPart := slices.ContainsFunc(m.Content.Parts, func(p events.Part) bool { return p.Type == events.PartText && strings.TrimSpace(p.Text) == "" })
		switch {
		case m.Content.IsBlank() && (len(m.ToolCalls) == 0 || m.Content.Text != ""), blankPart, m.ToolCalls != nil && len(m.ToolCalls) == 0, e.tools == "[]":
			return "a blank text or an empty array"
		case m.Name != "" && !validName.MatchString(m.Name):
			return "a bad speaker name"
		case m.Role == "tool":
			if len(waiting) == 0 || waiting[0] != m.ToolCallID {
				return "a result without its call"
			}
			waiting = waiting[1:]
		case len(waiting) > 0:
			return "a call without its result"
		}
		for _, c := range m.ToolCalls {
			arguments := jsontext.Value(c.Function.Arguments)
			if !validCallID.MatchString(c.ID) || slices.Contains(ids, c.ID) || !validName.MatchString(c.Function.Name) || !arguments.IsValid() || arguments.Kind() != '{' {
				return "a bad call"
			}
			waiting, ids = append(waiting, c.ID), append(ids, c.ID)
		}
	}
	if len(waiting) > 0 {
		return "a call without its result"
	}
	return ""
}

func (a *auditor) checkWindow(t testing.TB, s *settings.Settings, e event) {
	t.Helper()
	counter, err := tokens.New(s.Conversation.Window.Tokenizer)
	if err != nil {
		t.Fatal(err)
	}
	count := counter.Count(e.tools)
	for _, m := range e.messages {
		count += 3 + counter.Count(m.Content.String()) + counter.Count(m.Name) + counter.Count(m.ToolCallID)
		for _, c := range m.ToolCalls {
			count += counter.Count(c.ID) + counter.Count(c.Function.Name) + counter.Count(c.Function.Arguments)
		}
	}
	usable := e.Tokens.Budget - int(float64(e.Tokens.Budget)*s.Conversation.Window.SafetyMargin)
	if e.Tokens.Total < count || e.Tokens.Total > usable {
		t.Fatalf("the text has %d tokens and the window says %+v:\n%.4000s", count, e.Tokens, e.Request)
	}
	if prompt := s.Personas[e.Persona].SystemPrompt; !strings.HasPrefix(e.messages[0].Content.Text, prompt) {
		t.Fatal("the system prompt is cut")
	}
	last, same := a.windows[e.SessionID].messages, 0
	for same < min(len(last), len(e.messages)) && bytes.Equal(last[same].raw, e.messages[same].raw) {
		same++
	}
	equal(t, "stablePrefix", e.StablePrefix, same)
	a.windows[e.SessionID] = e
}
