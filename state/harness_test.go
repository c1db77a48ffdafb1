package state_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/state"
	"github.com/turnfold/turnfold/state/transcript"
)

// shop gives the default role three tools, and keeps the detector out of tests that are not about topics.
const shop = `
channels: [default, web]
defaultPersona: support
personas:
  support: {systemPrompt: You help customers of a web shop., allowedTools: [lookup, send, db.query]}
  admin: {systemPrompt: You help the staff., allowedTools: [refund_order]}
conversation:
  topicSwitch: {detection: off}
`

const maxStored = 900_000

var morning = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// with adds fields to a command.
type with map[string]any

// chat plays one user's conversation. At every step it audits the windows, and
// checks that a twin who knows only the journal comes to the same events.
type chat struct {
	t        testing.TB
	settings *settings.Settings
	rules    *state.Rules
	user     *state.User
	twin     *state.User
	// store and twinStore are what Save has written.
	store, twinStore map[string][]byte

	now      time.Time
	commands int
	entries  [][]byte
	events   []event
	archive  []byte
	audit    auditor
}

func newChat(t testing.TB, config string, tweaks ...func(*settings.Settings)) *chat {
	t.Helper()
	return newChatOf(t, "ayu", config, tweaks...)
}

func newChatOf(t testing.TB, id, config string, tweaks ...func(*settings.Settings)) *chat {
	t.Helper()
	c := &chat{
		t: t, user: state.NewUser(id, 0), twin: state.NewUser(id, 0), now: morning,
		store: map[string][]byte{}, twinStore: map[string][]byte{},
	}
	c.configure(embedding.Builtin(), config, tweaks...)
	return c
}

func (c *chat) configure(embedder embedding.Embedder, config string, tweaks ...func(*settings.Settings)) {
	c.t.Helper()
	var err error
	c.settings, err = settings.Parse("test.yaml", []byte(config))
	c.check(err)
	for _, tweak := range tweaks {
		tweak(c.settings)
	}
	c.rules, err = state.NewRules(c.settings, embedder)
	c.check(err)
}

func budget(tokens int) func(*settings.Settings) {
	return func(s *settings.Settings) { s.Conversation.Window.MaxTokens = tokens }
}

func history(maxTurns, step int) func(*settings.Settings) {
	return func(s *settings.Settings) {
		s.Conversation.History.MaxTurns, s.Conversation.History.Step = maxTurns, step
	}
}

func noRecall(s *settings.Settings)  { s.Conversation.Retrieval.Enabled = false }
func byWorker(s *settings.Settings)  { s.Conversation.Summarizer = settings.SummarizerWorker }
func detecting(s *settings.Settings) { s.Conversation.TopicSwitch.Detection = settings.DetectionAuto }

func (c *chat) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *chat) input(fields with, more ...with) state.Input {
	c.t.Helper()
	c.commands++
	all := with{"id": fmt.Sprint("m", c.commands)}
	for _, m := range append([]with{fields}, more...) {
		maps.Copy(all, m)
	}
	body, err := json.Marshal(all, json.Deterministic(true))
	c.check(err)
	command, rejection := events.DecodeCommand(body)
	return state.Input{
		Time: c.now, Command: command, Sender: identity.Trusted(c.settings, &command),
		Rejection: rejection, Position: uint64(c.commands),
	}
}

func (c *chat) send(fields with, more ...with) outcome {
	c.t.Helper()
	return c.apply(c.input(fields, more...))
}

func (c *chat) says(content any, more ...with) outcome {
	c.t.Helper()
	return c.send(with{"type": "turn", "role": "user", "content": content}, more...)
}

func (c *chat) answer(content any, more ...with) outcome {
	c.t.Helper()
	return c.send(with{"type": "turn", "role": "assistant", "content": content}, more...)
}

func (c *chat) exchange(question, answer string, more ...with) outcome {
	c.t.Helper()
	asked := c.says(question, more...)
	c.answer(answer, more...)
	return asked
}

func (c *chat) calls(calls ...with) outcome {
	c.t.Helper()
	return c.answer(nil, with{"tool_calls": calls})
}

func call(id, name, arguments string) with {
	return with{"id": id, "type": "function", "function": with{"name": name, "arguments": arguments}}
}

func (c *chat) result(id string, content any, more ...with) outcome {
	c.t.Helper()
	return c.send(with{"type": "turn", "role": "tool", "tool_call_id": id, "content": content}, more...)
}

func (c *chat) recall(query string) []events.Memory {
	c.t.Helper()
	return c.send(with{"type": "recall", "query": query, "minScore": 0, "limit": 100}).only(events.Recalled).Memories
}

// wait lets time pass, with a tick at each deadline.
func (c *chat) wait(d time.Duration) outcome {
	c.t.Helper()
	c.now = c.now.Add(d)
	all := outcome{t: c.t}
	for due := c.rules.Deadline(c.user); !due.IsZero() && !due.After(c.now); due = c.rules.Deadline(c.user) {
		all.events = append(all.events, c.apply(state.Input{Time: due, Tick: true}).events...)
		if next := c.rules.Deadline(c.user); !next.IsZero() && !next.After(due) {
			c.t.Fatalf("after a tick at the deadline %v, the next is %v", due, next)
		}
	}
	return all
}

func (c *chat) apply(in state.Input) outcome {
	c.t.Helper()
	c.attach(c.user, c.store, c.user.MissingFor(&in.Command))
	live := c.rules.Apply(c.user, in)
	got := outcome{t: c.t}
	for _, output := range live.Events {
		if !output.Abridged {
			got.events = append(got.events, c.audit.read(c.t, c.settings, output))
		}
	}
	c.events, c.archive = append(c.events, got.events...), append(c.archive, live.Expired...)
	if live.Entry == nil {
		if len(live.Events) > 0 {
			c.t.Fatal("events came with no entry")
		}
		return got
	}

	stored := live.Entry.Append(nil)
	c.entries = append(c.entries, stored)
	if len(stored) > maxStored {
		c.t.Fatalf("an entry has %d bytes", len(stored))
	}
	if live.OriginalsChanged {
		c.check(c.twin.SetOriginals(c.user.Originals()))
	}
	entry := c.entry(len(c.entries) - 1)
	if entry.OnlyRejects() || entry.Erases() {
		c.same("a bare entry", live, c.rules.Replay(state.NewUser(entry.UserID, entry.Seq), entry))
	}
	c.attach(c.twin, c.twinStore, c.twin.MissingFor(&entry.Command))
	c.same("the twin", live, c.rules.Replay(c.twin, entry))
	c.user.DropEndedOriginals()
	c.twin.DropEndedOriginals()
	if want, got := c.user.Core(), c.twin.Core(); !bytes.Equal(want, got) {
		c.t.Fatalf("the twin came to another state: %s", state.DiffCores(want, got))
	}
	if live.Erased {
		clear(c.store)
		clear(c.twinStore)
	}
	return got
}

func (c *chat) attach(u *state.User, store map[string][]byte, names []string) {
	c.t.Helper()
	for _, name := range names {
		c.check(u.Attach(name, store[name]))
	}
}

// transcript returns a session's items, or those of all for "".
func (c *chat) transcript(sessionID string) []transcript.Item {
	c.attach(c.user, c.store, c.user.Missing())
	return c.user.Transcript().Items(sessionID)
}

func (c *chat) entry(i int) *state.Entry {
	c.t.Helper()
	entry, err := state.DecodeEntry(c.entries[i])
	c.check(err)
	return entry
}

func (c *chat) same(who string, want, got state.Outcome) {
	c.t.Helper()
	if got.Incomplete || got.Digest != want.Digest || !bytes.Equal(got.Expired, want.Expired) || !slices.EqualFunc(want.Events, got.Events, sameOutput) {
		c.t.Fatalf("%s came to other events (incomplete: %v)\n%s", who, got.Incomplete, gocmp.Diff(show(want), show(got)))
	}
}

func sameOutput(a, b state.Output) bool { return a.Route == b.Route && bytes.Equal(a.JSON, b.JSON) }

func show(o state.Outcome) string {
	var text strings.Builder
	for _, e := range o.Events {
		fmt.Fprintf(&text, "%s\n", e.JSON)
	}
	return text.String()
}

// restart takes the user through the store. The twin stays in memory, so any loss shows as a difference.
func (c *chat) restart() {
	c.t.Helper()
	c.user = c.reload(c.user, c.store)
}

func (c *chat) reload(u *state.User, store map[string][]byte) *state.User {
	c.t.Helper()
	head, changed := u.Save()
	maps.Copy(store, changed)
	maps.DeleteFunc(store, func(_ string, piece []byte) bool { return piece == nil })
	for _, piece := range append(slices.Collect(maps.Values(store)), head) {
		if len(piece) > maxStored {
			c.t.Fatalf("a piece has %d bytes", len(piece))
		}
	}
	loaded, err := state.Load(head)
	c.check(err)
	if len(store) > 0 {
		c.check(loaded.LoadPieces(store))
	}
	if len(loaded.Pieces())+len(loaded.Transcript().Stored()) != len(store) {
		c.t.Fatalf("the store has %d pieces and the head names %v", len(store), loaded.Pieces())
	}
	c.check(loaded.SetOriginals(u.Originals()))
	return loaded
}

// kept returns all that is journaled or saved.
func (c *chat) kept() string {
	c.restart()
	head, _ := c.user.Save()
	return string(bytes.Join(slices.Concat(c.entries, slices.Collect(maps.Values(c.store)), [][]byte{head}), nil))
}

func (c *chat) export() string {
	c.t.Helper()
	view, err := json.Marshal(c.rules.Describe(c.user))
	c.check(err)
	return string(view)
}

// outcome is the events of one step.
type outcome struct {
	t      testing.TB
	events []event
}

// is checks the events' types, with a rejection's code in place of its type.
func (o outcome) is(want ...any) outcome {
	o.t.Helper()
	var got []any
	for _, e := range o.events {
		got = append(got, cmp.Or(string(e.Code), string(e.Type)))
	}
	if fmt.Sprintln(got...) != fmt.Sprintln(want...) {
		o.t.Fatalf("the events are %v, want %v", got, want)
	}
	return o
}

func (o outcome) only(t events.Type) event {
	o.t.Helper()
	found := slices.DeleteFunc(slices.Clone(o.events), func(e event) bool { return e.Type != t })
	if len(found) != 1 {
		o.t.Fatalf("%d of the %d events are of the type %s, want one", len(found), len(o.events), t)
	}
	return found[0]
}

func (o outcome) count(t events.Type) (n int) {
	for _, e := range o.events {
		if e.Type == t {
			n++
		}
	}
	return n
}

func (o outcome) window() event {
	o.t.Helper()
	return o.only(events.Window)
}

func has(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.3000q", part, text)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
