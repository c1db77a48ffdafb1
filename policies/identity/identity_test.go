package identity_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
)

func holder(kind identity.Kind, roles ...string) *identity.Principal {
	p := &identity.Principal{Kinds: identity.KindsOf(kind), Roles: roles}
	if kind == identity.User {
		p.UserID = "ayu"
	}
	return p
}

func TestWhoMaySendWhat(t *testing.T) {
	s := settings.Default()
	for what, who := range map[string]string{
		"turn user": "user channel", "turn assistant": "worker", "turn tool": "tool", "turn system": "",
		"task": "worker", "summary": "worker", "fail": "worker",
		"reset": "user channel ops", "close": "user channel ops", "recall": "user worker tool ops", "erase": "user ops", "other": "",
	} {
		commandType, role, _ := strings.Cut(what, " ")
		c := &events.Command{Type: events.CommandType(commandType), Role: events.Role(role)}
		for kind := identity.User; kind <= identity.Ops; kind++ {
			for _, user := range []string{"ayu", "budi"} {
				want := slices.Contains(strings.Fields(who), kind.String()) && (kind != identity.User || user == "ayu")
				sender, rejection := identity.Authorize(s, holder(kind), user, c)
				if (rejection == nil) != want || sender.Kind != kind || !want && !errors.Is(rejection, events.CodeForbidden) {
					t.Errorf("%s sends %s for %s: got %v, %v", kind, what, user, sender, rejection)
				}
			}
		}
		if got := identity.Trusted(s, c).Kind.String(); who != "" && got != strings.Fields(who)[0] {
			t.Errorf("a trusted %s comes from %s", what, got)
		}
	}
}

func TestTheRoleOfATurn(t *testing.T) {
	s, err := settings.Parse("", []byte("personas: {admin: }\nroles: {lead: , customer: }"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range []struct {
		from          *identity.Principal
		claimed, want string
	}{
		{holder(identity.User), "", "user"},
		{holder(identity.User, "guest"), "", "guest"},
		{holder(identity.User, "admin", "customer", "lead"), "", "lead"},
		{holder(identity.User, "offline_access", "admin"), "", "admin"},
		{holder(identity.User, "offline_access", "uma_authorization"), "", "user"},
		{holder(identity.User, "customer"), "admin", ""},
		{holder(identity.Channel, "lead", "customer"), "customer", "customer"},
		{holder(identity.Channel, "lead"), "", "user"},
		{holder(identity.Channel, "customer"), "admin", ""},
	} {
		turn := &events.Command{Type: events.CommandTurn, Role: events.RoleUser, Claims: &events.Claims{Role: row.claimed}}
		if sender, rejection := identity.Authorize(s, row.from, "ayu", turn); sender.Role != row.want || (rejection != nil) != (row.want == "") {
			t.Errorf("%v claiming %q: got %v, %v", row.from.Roles, row.claimed, sender, rejection)
		}
	}
}

func TestAChannelsOwnLocaleIsNotItsUsers(t *testing.T) {
	turn := &events.Command{Type: events.CommandTurn, Role: events.RoleUser}
	for kind, want := range map[identity.Kind]string{identity.User: "en", identity.Channel: "id"} {
		p := holder(kind)
		p.Locale = "en"
		if sender, _ := identity.Authorize(settings.Default(), p, "ayu", turn); sender.Locale != want {
			t.Errorf("%s: locale %q, want %q", kind, sender.Locale, want)
		}
	}
}

func TestPseudonym(t *testing.T) {
	for _, id := range []string{"ayu", "auth0|7", "user-1234", "550e8400-e29b-41d4-a716-446655440000", "108204268033311374519", "名前"} {
		if got := identity.Pseudonym(id); got != id {
			t.Errorf("%q became %q", id, got)
		}
	}
	seen := map[string]bool{}
	for _, id := range []string{"a.b@example.com", "+6281234567890", "0812-3456-7890", "whatsapp:+62 812 3456 7890", "wa6281234567890", "(212) 555-0100"} {
		got := identity.Pseudonym(id)
		if !strings.HasPrefix(got, "user-") || seen[got] || got != identity.Pseudonym(id) {
			t.Errorf("%q became %q", id, got)
		}
		seen[got] = true
	}
}
