package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/admin"
)

// streamingModel calls a tool if the last message says "call NAME", and otherwise streams a numbered answer.
func streamingModel() http.HandlerFunc {
	var answers atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		deltas := []string{`"content":"Answer "`, fmt.Sprintf(`"content":"%d"`, answers.Add(1))}
		if _, tool, found := strings.Cut(lastText(&events.Event{Request: request}), "call "); found {
			deltas = []string{fmt.Sprintf(`"tool_calls":[{"id":"c","function":{"name":%q,"arguments":"{}"}}]`, tool)}
		} else if strings.Contains(string(request), "aisle nine") {
			deltas = append(deltas, `"content":" with context"`)
		}
		for _, delta := range deltas {
			_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{%s}}]}\n\n", delta)
		}
		_, _ = io.WriteString(w, "data: [DONE]\n\n")
	}
}

func TestChatAsTheUserAndAsAnAgent(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	api := httptest.NewServer(streamingModel())
	defer api.Close()
	log, dir := zerolog.Nop(), t.TempDir()
	service := must(processor.Start(ctx, processor.Options{
		Dir: dir, Listen: "127.0.0.1:0", Log: log, Worker: (&modelFlags{Model: "small", ModelURL: api.URL}).workerOptions(),
		Settings: must(settings.Parse("chat.yaml", []byte(`
processor: {partitions: 1, fsync: false}
defaultPersona: support
personas: {support: {allowedTools: [pay, refund]}}
tools: {pay: {approval: user}, refund: {approval: agent}}`))),
	}))
	defer func() { _ = service.Close() }()
	target := connectFlags{NATS: service.URL(), Dir: dir}
	expect := func(chat chatCmd, token, script, want string) {
		t.Helper()
		chat.connectFlags, chat.Token, chat.Timeout = target, token, time.Minute
		var screen strings.Builder
		if err := chat.chat(ctx, strings.NewReader(script), &eventPrinter{out: &screen}, log); err != nil || !regexp.MustCompile("(?s)"+want).MatchString(screen.String()) {
			t.Errorf("%v; no match for %s in:\n%s", err, want, &screen)
		}
	}
	ayu, dewi := chatCmd{User: "ayu"}, chatCmd{User: "ayu", Agent: "Dewi"}
	userToken := must(target.localToken(admin.Grant{User: "budi"}))()

	expect(chatCmd{}, userToken, "Halo\n/AGAIN\n/edit Hai\n/forget\ncall pay\n/deny too much",
		`^you +Halo\nreply +Answer 1\nyou +/AGAIN\nreply +Answer 2\nyou +/edit Hai\nreply +Answer 3\n.*forgot .*approval +pay \{\} waits for the user\n.*reply +Answer 5\n$`)
	expect(ayu, "", "/context Fruit is in aisle nine\nWhere is the fruit?\ncall refund", `reply +Answer 6 with context\n.*approval +refund \{\} waits for the agent\n$`)
	expect(dewi, "", "/deny not yet", `^earlier +user: Where is the fruit\?\n.*approval +refund.*denied +refund: [^\n]*not yet.*reply +Answer 8\n$`)
	expect(ayu, "", "/human upset\nAnyone there?", `handoff +waiting for a person: upset\n.*message +Anyone there\?\n$`)
	expect(dewi, "", "Yes, I am here.\n/bot", `handoff +waiting.*handoff +a person has the session\nagent +Dewi: Yes, I am here.\n.*handoff +the bot has the session\n$`)
	expect(ayu, "", "/human\nStill there?\n/bot\n/forget all", `the bot has the session\nwindow .*reply +Answer 9\n.*closed .*forgot [^\n]*\n$`)
}
