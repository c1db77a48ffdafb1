package client_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

func TestADraftsDeltasJoinToEachReply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var draft client.Draft
		shown := ""
		add := func(e *events.Event) {
			if delta := draft.Add(e); delta != nil && delta.Index == 0 {
				shown = delta.Text
			} else if delta != nil {
				shown += delta.Text
			}
		}
		for window := range 3 {
			var whole string
			var last *events.Event
			for attempt := range rapid.IntRange(1, 3).Draw(t, "attempts") {
				whole = ""
				for index, text := range rapid.SliceOfN(rapid.StringMatching("[ab]{1,2}"), 1, 4).Draw(t, "pieces") {
					whole += text
					delta := &events.Event{Type: events.Delta, CauseID: fmt.Sprint(window), Attempt: attempt + 1, Index: index, Text: text}
					for range rapid.IntRange(0, 2).Draw(t, "copies") {
						add(delta)
						if index == 0 {
							last = delta
						}
					}
				}
			}
			add(&events.Event{Type: events.Reply, Content: whole})
			if last != nil {
				add(last) // it comes again, after the reply
			}
			if shown != whole {
				t.Fatalf("%q is shown for the reply %q", shown, whole)
			}
			shown = ""
		}
	})
}
