package window_test

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/tokens"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

const hint = "Copy each placeholder as it is."

var (
	morning = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	counter = sync.OnceValue(func() *tokens.Counter { return must(tokens.New(tokens.O200kBase)) })
	nineID  = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// session edits a history as the fold does, and checks every window that it renders.
type session struct {
	t        testing.TB
	persona  window.Persona
	preamble *window.Preamble
	layout   window.Layout
	history  window.History
	bodies   map[string]string
	outcomes map[string]string
	last     request

	// These describe the next message.
	now                           time.Time
	count, topic                  int
	turnID, speaker, providerData string
	human                         bool
}

func newSession(t testing.TB, budget int, tweaks ...func(*window.Persona)) *session {
	s := &session{
		t: t, now: morning, bodies: map[string]string{}, outcomes: map[string]string{},
		persona: window.Persona{Prompt: `Say "hi".`, Budget: budget, Tools: []byte(`[{"function":{"name":"refund"}}]`)},
		layout: window.Layout{
			MaxTurns: 10, Step: 5, PlaceholderHint: hint, HasPlaceholder: func(text string) bool { return strings.Contains(text, "[EMAIL_") },
		},
	}
	for _, tweak := range tweaks {
		tweak(&s.persona)
	}
	s.instruct("")
	return s
}

func (s *session) instruct(instructions string) {
	s.preamble = must(window.NewFrame(s.persona, counter())).Preamble(instructions, "", func(bool) string { return "" })
}

func (s *session) edit(change func(*window.Editor)) {
	e := s.history.Edit(s.preamble, s.layout, 800_000)
	e.Now = s.now.UnixNano()
	change(&e)
	for _, body := range e.Offloaded {
		s.bodies[body.ID] = body.Text
	}
	for _, id := range s.history.OffloadedIDs() {
		if s.bodies[id] == "" {
			s.t.Fatalf("the body of %s was never handed over", id)
		}
	}
}

func (s *session) source() window.Source {
	s.count++
	s.now = s.now.Add(time.Second)
	return window.Source{ID: fmt.Sprint("m", s.count), TurnID: s.turnID, Time: s.now.UnixNano(), Speaker: s.speaker, Human: s.human}
}

func (s *session) say(content events.Content) string {
	source := s.source()
	s.turnID, source.TurnID = source.ID, ""
	s.edit(func(e *window.Editor) { e.AddUser(content, source, topic.Decision{ID: s.topic}) })
	return source.ID
}

func (s *session) user(text string) string { return s.say(events.Text(text)) }

func (s *session) assistant(text string) string {
	source := s.source()
	s.edit(func(e *window.Editor) { e.AddAssistant(events.Text(text), nil, []byte(s.providerData), source) })
	return source.ID
}

func (s *session) exchange(question, answer string) string {
	id := s.user(question)
	s.assistant(answer)
	return id
}

// call adds a call and its result, and returns the call's id.
func (s *session) call(tool, arguments, result string) string {
	source := s.source()
	id := s.history.CallID("call_"+source.ID, "unused", nil)
	s.outcomes[id] = result
	s.edit(func(e *window.Editor) {
		calls := []events.ToolCall{{ID: id, Function: events.FunctionCall{Name: tool, Arguments: arguments}}}
		e.AddAssistant(events.Content{}, calls, []byte(s.providerData), source)
		e.SetResult(id, tool, events.Text(result))
	})
	return id
}

func (s *session) close() { s.edit((*window.Editor).Close) }

// stored returns all that the history keeps.
func (s *session) stored() string { return string(must(cbor.Marshal(&s.history))) }

func (s *session) reload() {
	stored, size := s.stored(), s.history.Size()
	s.history = window.History{}
	if err := cbor.Unmarshal([]byte(stored), &s.history); err != nil || s.history.Size() != size {
		s.t.Fatalf("the size goes from %d to %d: %v", size, s.history.Size(), err)
	}
}

func picture(text string) events.Content {
	return events.Content{Parts: []events.Part{{Type: events.PartText, Text: text}, {Type: events.PartImage, Image: &events.Image{URL: "https://example.com/a.png"}}}}
}

type message struct {
	Role       string            `json:"role"`
	Content    events.Content    `json:"content"`
	Name       string            `json:"name"`
	ToolCalls  []events.ToolCall `json:"tool_calls"`
	ToolCallID string            `json:"tool_call_id"`
}

type request struct {
	window.Window `json:"-"`
	Raw           []jsontext.Value `json:"messages"`
	Tools         jsontext.Value   `json:"tools"`

	json     string
	messages []message
}

func (r request) text() string {
	var all strings.Builder
	for _, m := range r.messages {
		all.WriteString(m.Role + ": " + m.Content.String())
		for _, c := range m.ToolCalls {
			all.WriteString(" " + c.Function.Name + c.Function.Arguments)
		}
		all.WriteByte('\n')
	}
	return all.String()
}

func (s *session) render() (r request) {
	s.t.Helper()
	if len(s.history.Sent) == 0 {
		s.last = request{}
	}
	var body []byte
	var made window.Window
	s.edit(func(e *window.Editor) { body, made = e.Render(nil) })
	if err := json.Unmarshal(body, &r); err != nil {
		s.t.Fatalf("%v in %s", err, body)
	}
	r.Window, r.json, r.messages = made, string(body), make([]message, len(r.Raw))
	for i, raw := range r.Raw {
		if err := json.Unmarshal(raw, &r.messages[i]); err != nil {
			s.t.Fatal(err)
		}
	}
	if fault := cmp.Or(s.providerFault(r), s.countFault(r)); fault != "" {
		s.t.Fatalf("%s in %+v:\n%s", fault, made, body)
	}
	s.last = r
	return r
}

func (s *session) providerFault(r request) string {
	mistral := strings.Contains(s.persona.Model, "mistral")
	if len(r.messages) < 2 || r.messages[1].Role != "user" || r.messages[len(r.messages)-1].Role == "assistant" {
		return "roles out of order"
	}
	var waiting []string
	for i, m := range r.messages[1:] {
		switch before := r.messages[i].Role; {
		case m.Role == before && m.Role != "tool", mistral && before == "tool" && m.Role == "user":
			return "roles that do not alternate"
		case m.Content.IsBlank() && len(m.ToolCalls) == 0:
			return "an empty message"
		case m.Role == "tool" && (len(waiting) == 0 || waiting[0] != m.ToolCallID):
			return "a result without its call"
		case m.Role == "tool":
			waiting = waiting[1:]
		case len(waiting) > 0:
			return "a call without its result"
		}
		for _, c := range m.ToolCalls {
			waiting = append(waiting, c.ID)
			if r.Tools == nil || mistral && !nineID.MatchString(c.ID) || !jsontext.Value(c.Function.Arguments).IsValid() {
				return "a call that would be refused"
			}
		}
	}
	return ""
}

func (s *session) countFault(r request) string {
	count := counter().Count(string(r.Tools))
	for _, m := range r.messages {
		count += 3 + counter().Count(m.Content.String()) + counter().Count(m.Name) + counter().Count(m.ToolCallID)
		for _, c := range m.ToolCalls {
			count += counter().Count(c.ID) + counter().Count(c.Function.Name) + counter().Count(c.Function.Arguments)
		}
	}
	same := 0
	for same < min(len(r.Raw), len(s.last.Raw)) && bytes.Equal(r.Raw[same], s.last.Raw[same]) {
		same++
	}
	switch {
	case r.Tokens.Total < count || r.Tokens.Total > s.persona.Budget:
		return fmt.Sprint(count, " tokens")
	case r.StablePrefix != same:
		return fmt.Sprint(same, " unchanged messages")
	}
	return ""
}

func has(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.6000s", want, text)
		}
	}
}

func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	if i := slices.IndexFunc(unwanted, func(u string) bool { return strings.Contains(text, u) }); i >= 0 {
		t.Errorf("%q should not be in:\n%.6000s", unwanted[i], text)
	}
}

func inOrder(t testing.TB, text string, wanted ...string) {
	t.Helper()
	rest := text
	for _, want := range wanted {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
