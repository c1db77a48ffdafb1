package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor"
)

func TestOperatorsCommands(t *testing.T) {
	dir := t.TempDir()
	service, err := processor.Start(t.Context(), processor.Options{Dir: dir, Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = service.Close() }()
	t.Setenv("TURNFOLD_DIR", dir)
	t.Setenv("TURNFOLD_NATS", service.URL())
	other := tempFile(t, "personas: {default: {systemPrompt: Answer in a few words and in the language of the user.}}")
	channel, err := (&connectFlags{NATS: service.URL(), Dir: dir}).connect(identity.Channel, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	defer channel.Close()
	for _, turn := range [][3]string{
		{"ayu", "orders", "Mail ayu@example.com \x1b[2J\u009b31m\u202e"}, {"ayu", "orders", "And soon"}, {"ayu", "", "Hello"}, {"bu\x1bdi", "", "Halo"},
	} {
		if err := channel.Send(t.Context(), turn[0], client.UserTurn(turn[1], turn[2])); err != nil {
			t.Fatal(err)
		}
	}
	for _, user := range []string{"ayu", "bu\x1bdi"} {
		awaitFolded(t.Context(), t, channel, user)
	}

	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"status", 0, `master key +[0-9a-f]{16}\n.*PARTITION.*\n7 +embedded +0 .*TURNFOLD_JOURNAL`},
		{"status --namespace other", exitCannotRun, `namespace is right`},
		{"session list", 0, `^USER.*bu\\u001bdi +default +awaits worker`},
		{"session list --user ayu --limit 1 --json", 0, `^\{"userId":"ayu","sessionId":"default"[^\n]*\n.*--limit 0`},
		{"session show orders", 0, `orders of ayu.*topic 1.*score.*Mail \[EMAIL_1\] \\u001b\[2J.*of 8000 tokens.*history +\d+ +#`},
		{"session show --session orders --json", 0, `^\{"userId":"ayu".*"turns":\[`},
		{"session history --user ayu", 0, `^SESSION.*default +bot.*Hello\norders +bot.*Mail \[EMAIL_1\] \\u001b`},
		{"session history orders --user ayu", 0, `user +Mail \[EMAIL_1\].*user +And soon\n$`},
		{"session history nothing --user ayu", exitFailed, `no such session`},
		{"import " + tempFile(t, "user,text"), exitCannotRun, `no known format.*ShareGPT`},
		{"session show", exitCannotRun, `name the session`},
		{"session reset --session default", exitFailed, `several users`},
		{"user export ayu", 0, `^\{.*"ayu@example.com".*\}\n$`},
		{"replay --session orders --from 1h", 0, `^[^\n]*ayu/orders +said +Mail \[EMAIL_1\].*Replayed 2 entries`},
		{"replay --user ayu --json", 0, `^\{"type":"window".*\\u009b`},
		{"replay --to 2020-01-31", 0, `^Replayed 0 entries`},
		{"replay --from yesterday", exitCannotRun, `not a time`},
		{"replay --verify", 0, `0 differences, 0 unreadable`},
		{"replay --verify --rebuild", exitCannotRun, `together`},
		{"replay --diff --config " + other, 0, `ayu/orders.*tokens \d+ -> \d+.*BEFORE`},
		{"replay --rebuild --user ayu", 0, `^ayu: rebuilt from the journal\n`},
		{"replay --rebuild --user nobody", exitFailed, `nothing is held`},
		{"keys rotate", 0, `rewrapped: 2.*retired-.*Earlier backups need it`},
		{"session reset --session orders --mode soft", 0, `^reset +soft, requested\n$`},
		{"session close --user ayu --json", 0, `^\{"type":"closed"`},
		{"session close --user ayu", 0, `closed already`},
		{"user erase", exitCannotRun, `name one user`},
		{"user erase --user ayu", 0, `^erased[^\n]*\n$`},
		{"user erase ayuu", 0, `^erased.*check the id`},
		{"user erase --nope", exitCannotRun, `see turnfold user erase --help`},
		{"session list --user ayu --closed", 0, `^No sessions`},
	} {
		printed, code := runCaptured(t, strings.Fields(c.line)...)
		if code != c.code || !regexp.MustCompile("(?s)"+c.want).MatchString(printed) || strings.ContainsAny(printed, "\x1b\u009b\u202e") {
			t.Errorf("%s exits %d and prints:\n%s", c.line, code, printed)
		}
	}
}
