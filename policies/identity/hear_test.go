package identity_test

import (
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

func TestWhoHearsAnEventOfAyu(t *testing.T) {
	for event, want := range map[string]string{
		"reply web":                 "user channel ops",
		"window support":            "ops",
		"recalled web":              "user ops",
		"recalled _worker":          "worker ops",
		"handoff web":               "user channel ops",
		"handoff _agent":            "ops agent",
		"message _agent":            "ops agent",
		"message web":               "ops",
		"approval-requested web":    "user channel ops",
		"approval-requested _agent": "ops agent",
		"rejected _agent":           "ops agent",
		"reply _agent":              "ops",
		"reply _later":              "ops",
		"delta web":                 "user channel",
		"delta _agent":              "ops agent",
		"unheard-of web":            "",
	} {
		name, route, _ := strings.Cut(event, " ")
		var hearers []string
		for _, kind := range append([]identity.Kind{identity.User}, events.Services...) {
			if identity.Hears(&identity.Principal{Kinds: identity.KindsOf(kind), UserID: "ayu"}, events.Type(name), route, "ayu") {
				hearers = append(hearers, kind.String())
			}
		}
		if got := strings.Join(hearers, " "); got != want {
			t.Errorf("%s is heard by %q, want %q", event, got, want)
		}
		if identity.Hears(&identity.Principal{Kinds: identity.KindsOf(identity.User), UserID: "budi"}, events.Type(name), route, "ayu") {
			t.Errorf("another user hears %s", event)
		}
	}
}
