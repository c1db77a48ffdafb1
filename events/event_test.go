package events_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/events"
)

// sampleEvents has one event of each type, with every field of that type set.
func sampleEvents() []events.Event {
	at := time.Date(2026, 3, 1, 9, 30, 0, 1000, time.UTC)
	memories := []events.Memory{{ID: "1", Text: "a \"b\"\n", Score: 0.75, Time: at, SourceIDs: []string{"m1", "m2"}}, {ID: "2", Time: at, SourceIDs: []string{}}}
	request := jsontext.Value(`{"messages":[{"role":"system","content":"` + strings.Repeat(`You help customers.\n`, 150) + `"}]}`)
	samples := []events.Event{
		{
			Type: events.Window, Request: request, Persona: "support", StablePrefix: 3, Memories: memories,
			Tokens: events.Tokens{Total: 1, Budget: 2, System: 3, Tools: 4, Task: 5, Summary: 6, Memories: 7, History: 8, ToolResults: 9},
			Topic:  events.Topic{ID: 2, Change: events.TopicResumed, Score: 0.5},
		},
		{Type: events.Reset, Mode: events.ModeSoft, Reason: events.ReasonTopicSwitch},
		{Type: events.Reply, Content: "名前 \x1b", Interim: true},
		{Type: events.Failed, Reason: "no model"},
		{Type: events.ToolAuthorized, CallID: "c", Name: "f", Arguments: jsontext.Value(`{"a":1}`), Role: "customer", DataScope: "own"},
		{Type: events.ToolDenied, CallID: "c", Name: "f", Reason: "not allowed"},
		{Type: events.Closed, Reason: events.ReasonIdle, Summary: "s"},
		{Type: events.SummaryRequested, Persona: "support", Request: request},
		{Type: events.Recalled, Memories: memories},
		{Type: events.Erased},
		{Type: events.Rejected, Code: events.CodeInvalid, Message: "m", Line: 4},
	}
	for i := range samples {
		e := &samples[i]
		e.ID, e.UserID, e.Time, e.CauseID = "e1", "auth0|7", at, "m1"
		e.SessionID, e.TurnID, e.Channel, e.Metadata = "s", "m1", "web", jsontext.Value(`{"chat":7}`)
		if e.Type != events.Rejected {
			e.Seq = 9
		}
	}
	return samples
}

func TestEventsSurviveEncoding(t *testing.T) {
	for _, want := range sampleEvents() {
		got, err := events.DecodeEvent(want.AppendJSON(nil))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(&want, got); diff != "" {
			t.Errorf("%s:\n%s", want.Type, diff)
		}
	}
}

func TestEmptyFieldsOfATypeAreWritten(t *testing.T) {
	for kind, want := range map[events.Type]string{
		events.Recalled: `"causeId":"","seq":0,"memories":[]}`,
		events.Closed:   `"reason":"","summary":""}`,
		events.Rejected: `"causeId":"","code":"","message":""}`,
	} {
		if got := string((&events.Event{Type: kind}).AppendJSON(nil)); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want it to end in %s", got, want)
		}
	}
}

func BenchmarkWindow(b *testing.B) {
	window := sampleEvents()[0]
	window.Memories = nil
	body := window.AppendJSON(nil)
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			body = window.AppendJSON(body[:0])
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			_, _ = events.DecodeEvent(body)
		}
	})
}
