package httpapi_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
)

func TestStreamsEndWhenAnInstanceDies(t *testing.T) {
	t.Parallel()
	s := startSite(config, 2)
	defer s.close()
	s.work()
	// With this many users, each instance both owns some and serves some that the other owns.
	type talk struct {
		*caller
		stream *reply
		window *window
		seen   values
	}
	talks := make([]talk, 16)
	for i := range talks {
		c := s.another(t).on(i / 8)
		stream, _ := c.ask("Hi")
		talks[i] = talk{c, stream, c.window().write("Hello"), stream.until(textDelta)}
	}
	s.instances[1].sever(true)
	for _, talk := range talks {
		talk.window.write(", Ayu").finish(".")
	}
	for _, talk := range talks[:8] {
		all := append(talk.seen, talk.stream.until("")...)
		equal(t, []string{all.joined("delta"), all.last().text("type")}, []string{"Hello, Ayu.", "response.completed"})
	}
	s.instances[1].sever(false) // only so that it need not wait to close
	check(s.instances[1].Close())
	s.instances = s.instances[:1]
	for _, talk := range talks[8:] {
		contains(t, "response.failed response.completed", talk.stream.until("").last().text("type"))
	}
	for _, talk := range talks {
		equal(t, talk.on(0).history("s"), []string{"user: Hi", "assistant: Hello, Ayu."})
	}
}

func TestNobodyWaitsForAWorkerThatIsNotThere(t *testing.T) {
	t.Parallel()
	s := startSite("processor: {partitions: 1, inboxMegabytes: 64}", 1)
	defer s.close()
	c := s.another(t)
	refused := c.open("POST /v1/responses", `{"input":"Hi"}`, http.StatusServiceUnavailable)
	contains(t, parse(refused.body()).text("error.message"), "no worker", "--model")
	equal(t, len(c.json("GET /api/sessions", "", 200).list("data")), 0)

	s.keepsWindows = true
	s.work()
	var stream *reply
	for stream == nil || stream.StatusCode != http.StatusOK {
		stream = must(c.try("POST /v1/responses", `{"input":"Hi","conversation":"s","stream":true}`))
	}
	w := c.window()
	equal(t, w.awaited(), true)
	w.write("Hel")
	stream.until(textDelta)
	s.pulling.Stop()
	equal(t, stream.until("error").last().text("code"), "no-worker")
	w.retry().finish("Hello")
	for len(c.history("s")) < 2 {
		time.Sleep(10 * time.Millisecond)
	}
	equal(t, c.history("s"), []string{"user: Hi", "assistant: Hello"})
}

func TestEveryRefusedCommandIsReported(t *testing.T) {
	t.Parallel()
	s := startSite("{processor: {partitions: 1, inboxMegabytes: 64}, limits: {turnsPerMinute: 0.001, burst: 1}}", 1)
	defer s.close()
	s.work()
	c := s.another(t)
	c.command(turn("m1", "Hi"))
	for range 110 { // past the rejections that get an event
		r := c.open("POST /api/chat/s/stop", "", http.StatusTooManyRequests)
		lacks(t, r.body()+r.Header.Get("X-Should-Retry"), "false")
	}
	equal(t, c.window().Type, events.Window)
}
