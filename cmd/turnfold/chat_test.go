package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor"
)

func TestChatWithAWorkerAndTail(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	log, dir := zerolog.Nop(), t.TempDir()
	service, err := processor.Start(ctx, processor.Options{Dir: dir, Listen: "127.0.0.1:0", Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = service.Close() }()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"Noted: [EMAIL_1]"}}]}`)
	}))
	defer api.Close()
	target := connectFlags{NATS: service.URL(), Dir: dir}
	var working sync.WaitGroup
	defer func() { cancel(); working.Wait() }()
	working.Go(func() {
		if err := (&workerCmd{connectFlags: target, URL: api.URL, Timeout: time.Minute, Concurrency: 1, Attempts: 1}).Run(ctx, log); err != nil {
			t.Error(err)
		}
	})
	expect := func(want string, run func(*eventPrinter) error) {
		t.Helper()
		var screen strings.Builder
		if err := run(&eventPrinter{out: &screen}); err != nil || !regexp.MustCompile("(?s)"+want).MatchString(screen.String()) {
			t.Errorf("%v; no match for %s in:\n%s", err, want, &screen)
		}
	}

	chat := chatCmd{connectFlags: target, User: "auth0|ayu", Timeout: time.Minute}
	script := "\uFEFFMy email is ayu@example.com\r\n\r\n/topic\n/close\n/close\n/recall email\n/reset\n/quit\nunsent\n"
	expect(`^you +My email.*sees \[EMAIL_1\].*tokens.*reply +Noted: ayu@example.com.*soft.*closed +requested.*no session.*recalled.*hard, requested\n$`,
		func(p *eventPrinter) error { return chat.chat(ctx, strings.NewReader(script), p, log) })
	expect(`^[^\n]*auth0\|ayu/default +said +My email is \[EMAIL_1\]\n[^\n]*window[^\n]*\n$`, func(p *eventPrinter) error {
		return (&tailCmd{connectFlags: target, User: "auth0|ayu", Type: []string{"window"}}).tail(ctx, p, log)
	})
	expect(`^$`, func(p *eventPrinter) error {
		return (&tailCmd{connectFlags: target, Session: "other", JSON: true}).tail(ctx, p, log)
	})
	expect(`erased`, func(p *eventPrinter) error { return chat.chat(ctx, strings.NewReader("/erase"), p, log) })
}

func TestConnectingNeverMakesKeys(t *testing.T) {
	dir := t.TempDir()
	err := (&tailCmd{connectFlags: connectFlags{Dir: dir}}).Run(t.Context(), zerolog.Nop())
	made, _ := os.ReadDir(dir)
	if exit, ok := errors.AsType[*exitError](err); !ok || exit.code != exitCannotRun || !strings.Contains(err.Error(), "--dir") || len(made) > 0 {
		t.Errorf("got %v, and the folder holds %v", err, made)
	}
}
