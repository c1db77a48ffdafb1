package main

import (
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
)

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\x07\r\u009b2J\u202e\nrejected forged"
	request := `{"messages":[{"role":"user","content":` + string(events.AppendString(nil, hostile)) + `}]}`
	for _, spec := range events.Events {
		kind := spec.Type
		var screen strings.Builder
		(&eventPrinter{out: &screen, feed: true}).print(&events.Event{
			Type: kind, UserID: hostile, SessionID: hostile, Content: hostile, Reason: hostile, Name: hostile, Summary: hostile,
			Text: hostile, Model: hostile, Usage: events.Usage{PromptTokens: 1}, CallID: hostile,
			Message: hostile, Arguments: []byte(hostile), Request: []byte(request), Memories: []events.Memory{{Text: hostile}},
		})
		got := screen.String()
		if strings.ContainsAny(got, "\x1b\x07\r\u009b\u202e") || strings.Contains(got, "\nrejected") || !strings.Contains(got, `a\u001b]0;title`) {
			t.Errorf("%s printed %q", kind, got)
		}
	}
}

func TestOrdinaryTextIsPrintedAsItIs(t *testing.T) {
	const text = "Terima kasih 👩‍💻\t名前"
	if got := printable(text); got != text {
		t.Errorf("got %q", got)
	}
}
