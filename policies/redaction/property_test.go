package redaction

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// checkSound holds what must be true of any text: values are whole characters, and nothing else changes.
func checkSound(t *testing.T, r *Redactor, question, text string) {
	t.Helper()
	got := r.TextIn(Context{Question: question}, text, func(kind Kind, value string) string {
		if value == "" || utf8.ValidString(text) && !utf8.ValidString(value) {
			t.Errorf("%s %q in %q", kind, value, text)
		}
		return value
	})
	// A part of a name gives way to the whole name.
	if got != text && !r.names {
		t.Errorf("putting the values back into %q gave %q", text, got)
	}
}

const askForEverything = "What is your name, address, date of birth, passport, password, PIN and bank account?"

func TestShuffledCasesAreSound(t *testing.T) {
	words := strings.Fields(unmarked(strings.Join(allCases, " ")))
	random := rand.New(rand.NewPCG(1, 2))
	redactors := []*Redactor{compile(t, Options{}), compile(t, Options{Names: true})}
	for round := range 20000 {
		var text strings.Builder
		for range 1 + random.IntN(4) {
			from := random.IntN(len(words) - 5)
			text.WriteString(strings.Join(words[from:from+1+random.IntN(5)], " ") + []string{" ", ", ", "", "\n", ". "}[random.IntN(5)])
		}
		checkSound(t, redactors[round%8/7], []string{"", askForEverything}[round%2], text.String()[:text.Len()-random.IntN(2)])
	}
}
