package simulation

import (
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
)

// brittle panics in the middle of the fold, on one word.
type brittle struct{ embedding.Local }

func (b brittle) Vector(text string) embedding.Vector {
	if strings.Contains(text, "poison") {
		panic(text)
	}
	return b.Local.Vector(text)
}

func TestAPanicQuarantinesOneUserUntilTheyAreErased(t *testing.T) {
	w := newWorld(t, 1)
	w.fenced = true
	w.env.History = must(journal.OpenSettingsHistory(t.Context(), w.env.Streams.Sessions, w.env.Ring, w.env.Settings, brittle{embedding.Builtin()}))
	unlucky, other := w.people[0], w.people[1]
	say := func(p *person, text string) {
		p.send(w, p.id, events.Command{Type: events.CommandTurn, ID: text, Role: events.RoleUser, Content: events.Text(text)})
	}
	say(unlucky, "before")
	say(unlucky, "poison")
	say(other, "meanwhile")
	w.settle()
	say(unlucky, "after a takeover")
	unlucky.send(w, unlucky.id, events.Command{Type: events.CommandErase, ID: "erase"})
	say(unlucky, "afresh")
	w.settle()

	var got []string
	for _, m := range w.events.everStored {
		if e := must(events.DecodeEvent(m.Data)); e.Type != "" && e.Type != events.Closed && e.Type != events.Failed {
			got = append(got, strings.TrimSpace(e.CauseID+": "+string(e.Type)+" "+string(e.Code)))
		}
	}
	want := []string{
		"before: window", "poison: rejected unavailable", "meanwhile: window",
		"after a takeover: rejected unavailable", "erase: erased", "afresh: window",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
}
