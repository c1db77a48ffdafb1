package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestDemoShowsWhatItsCaptionsSay(t *testing.T) {
	t.Parallel()
	var screen strings.Builder
	if err := runDemo(t.Context(), &eventPrinter{out: &screen}, zerolog.Nop()); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(screen.String(), "\n"); lines > 70 {
		t.Errorf("the demo has grown to %d lines", lines)
	}
	scenes := strings.Split(screen.String(), "\n# ")[2:]
	for i, want := range []string{
		`tool +find_order .*"customer":"ayu"`,
		`sooner\?\nwindow +topic 1, `,
		`reset +soft, topic-switch\nwindow +topic 2 switched`,
		`sees \[EMAIL_1\]\nwindow +topic 1 resumed.*"to":"ayu@example.com".*reply .*ayu@example.com`,
		`denied +refund_order`,
		`approval +cancel_order .*agent\nDewi +approves\ntool +cancel_order.*reply `,
		`handoff +waiting.*ORD-7731.*handoff +a person[^\n]*\nagent +Dewi: [^\n]*\nhandoff +the bot`,
		`closed +idle\n.*ORD-7731.*window .*reply`,
	} {
		if !regexp.MustCompile("(?s)" + want).MatchString(scenes[i]) {
			t.Errorf("no match for %s in:\n%s", want, scenes[i])
		}
	}
}
