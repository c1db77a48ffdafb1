package window_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/tokens"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// Whole conversations are tested through the fold, in package state.

func editor(t *testing.T, budget int) window.Editor {
	t.Helper()
	counter, err := tokens.New(tokens.O200kBase)
	if err != nil {
		t.Fatal(err)
	}
	frame, err := window.NewFrame(window.Persona{Prompt: `Say "hi".`, Budget: budget}, counter)
	if err != nil {
		t.Fatal(err)
	}
	head := frame.Head("", "", func(bool) string { return "User 1." })
	return new(window.History).Edit(head, window.Layout{MaxTurns: 10, Step: 5}, 800_000)
}

func FuzzTurn(f *testing.F) {
	for _, text := range []string{"plain", `a "quote" and \`, `","content":"x`, "\x00\n\u2028 名前", "null", strings.Repeat("🫠", 500)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.TrimSpace(text) == "" {
			t.Skip("commands are decoded and checked before they get here")
		}
		e := editor(t, 100)
		e.AddUser(events.Text(text), window.Source{Speaker: text}, topic.Decision{})
		if got := e.Messages[0].Text(); got != text {
			t.Errorf("the text comes back as %q", got)
		}
		if request, made := e.Render(nil); !jsontext.Value(request).IsValid() || made.Tokens.Total > 100 {
			t.Errorf("%d tokens in %s", made.Tokens.Total, request)
		}
	})
}

func TestGapIsToldInItsLargestUnit(t *testing.T) {
	for gap, want := range map[time.Duration]string{
		time.Second: "1 second has", 90 * time.Second: "90 seconds", 16 * time.Minute: "16 minutes", 47 * time.Hour: "47 hours", 75 * time.Hour: "3 days",
	} {
		e := editor(t, 100)
		e.AddUser(events.Text("Hello"), window.Source{}, topic.Decision{})
		e.AddGap(gap)
		if got := e.Messages[0].Text(); !strings.Contains(got, want) {
			t.Errorf("%v is told as %q", gap, got)
		}
	}
}
