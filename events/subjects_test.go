package events_test

import (
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
)

func TestNames(t *testing.T) {
	var unset events.Namespace
	for _, test := range [][2]string{
		{unset.In("auth0|a.b"), "turnfold.in.auth0=7Ca=2Eb"},
		{unset.Out(events.ToolAuthorized, "db.query", "*"), "turnfold.out.tool-authorized.db=2Equery.=2A"},
		{unset.OutFilter(events.Reply, "", ">"), "turnfold.out.reply.*.=3E"},
		{events.Namespace("shop").Stream("IN"), "SHOP_IN"},
		{events.ChannelConsumer("web"), "channel-web"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
}

func TestUnescapeRefusesOtherSpellings(t *testing.T) {
	for _, token := range []string{"=61", "=7c", "=7", "=", "=ZZ", "%7C", "a|b", "*", "名前"} {
		if id, err := events.Unescape(token); err == nil {
			t.Errorf("%s unescaped to %q", token, id)
		}
	}
}

func FuzzEscape(f *testing.F) {
	for _, id := range []string{"ayu", "*", ">", "a.b@example.com", "名前", "=2A", "100%", "a+b c\r\n\xff"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		token := events.Escape(id)
		if back, err := events.Unescape(token); err != nil || back != id || strings.ContainsAny(token, ".*> \t\r\n") {
			t.Fatalf("%q became %q and then %q, %v", id, token, back, err)
		}
	})
}
