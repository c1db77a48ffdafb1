package httpapi_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/policies/identity"
)

// caller makes HTTP requests about one user.
type caller struct {
	t       *testing.T
	site    *site
	id      string
	url     string
	token   string
	headers []string
}

func (c *caller) with(headers ...string) *caller {
	changed := *c
	changed.headers = append(headers, c.headers...)
	return &changed
}

func (c *caller) withToken(token string) *caller {
	changed := *c
	changed.token = token
	return &changed
}

// as is a service that names the user.
func (c *caller) as(kind identity.Kind) *caller {
	return c.withToken(c.site.serviceToken(kind)).with("X-Turnfold-User", c.id)
}

func (c *caller) on(instance int) *caller {
	changed := *c
	changed.url = c.site.instances[instance].APIURL()
	return &changed
}

// reply is an answer whose headers have come.
type reply struct {
	*http.Response
	t     *testing.T
	lines *bufio.Reader
	// lastID is as a browser's EventSource would keep it.
	lastID string
}

func (c *caller) try(route, body string) (*reply, error) {
	method, path, _ := strings.Cut(route, " ")
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	c.t.Cleanup(cancel)
	request := must(http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body)))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(c.headers); i += 2 {
		request.Header.Set(c.headers[i], c.headers[i+1])
	}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // cancel closes it
	if err != nil {
		return nil, err
	}
	return &reply{Response: response, t: c.t, lines: bufio.NewReader(response.Body)}, nil
}

func (c *caller) open(route, body string, status int) *reply {
	c.t.Helper()
	r, err := c.try(route, body)
	if err != nil {
		c.t.Fatal(err)
	}
	if r.StatusCode != status {
		c.t.Fatalf("%s gave %d, want %d: %s", route, r.StatusCode, status, r.body())
	}
	return r
}

func (c *caller) json(route, body string, status int) value {
	c.t.Helper()
	return parse(c.open(route, body, status).body())
}

// later makes a request that waits for the test's worker.
func (c *caller) later(route, body string) <-chan *reply {
	done := make(chan *reply, 1)
	go func() { done <- must(c.try(route, body)) }()
	return done
}

func (c *caller) command(body string) {
	c.t.Helper()
	c.json("POST /api/commands", body, http.StatusAccepted)
}

// converse has one whole exchange, and returns the response.
func (c *caller) converse(session, question, answer string) value {
	c.t.Helper()
	done := c.later("POST /v1/responses", fmt.Sprintf(`{"conversation":%q,"input":%q}`, session, question))
	c.window().finish(answer)
	return parse((<-done).body())
}

// history gives each message as "role: text".
func (c *caller) history(session string) (messages []string) {
	c.t.Helper()
	for _, m := range c.json("GET /api/sessions/"+session+"/messages", "", http.StatusOK).list("data") {
		messages = append(messages, m.text("role")+": "+m.text("content"))
	}
	return messages
}

func (r *reply) body() string { return string(must(io.ReadAll(r.lines))) }

func (r *reply) drop() { check(r.Body.Close()) }

// next returns the next event's data, or false at the end of the stream.
func (r *reply) next() (value, bool) {
	r.t.Helper()
	for name := ""; ; {
		line, err := r.lines.ReadString('\n')
		if err == io.EOF {
			return value{}, false
		} else if err != nil {
			r.t.Fatal("the stream did not end:", err)
		}
		switch field, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "id":
			r.lastID = rest
		case "event":
			name = rest
		case "data":
			if rest == "[DONE]" {
				rest = `{"type":"[DONE]"}`
			}
			event := parse(rest)
			if name != "" && name != "error" && name != event.text("type") {
				r.t.Errorf("an event of the type %s is named %s", event.text("type"), name)
			}
			return event, true
		}
	}
}

// until returns the events up to and including one of a type, or with "" all that are left.
func (r *reply) until(eventType string) (all values) {
	r.t.Helper()
	for {
		event, more := r.next()
		if !more && eventType != "" {
			r.t.Fatalf("the stream ended without %s: %v", eventType, all)
		} else if !more {
			return all
		}
		all = append(all, event)
		if eventType != "" && event.text("type") == eventType {
			return all
		}
	}
}

// value is decoded JSON.
type value struct{ any }

func parse(text string) (v value) {
	if err := json.Unmarshal([]byte(text), &v.any); err != nil {
		panic(fmt.Sprint(err, ": ", text))
	}
	return v
}

func (v value) String() string { return string(must(json.Marshal(v.any))) }

// at follows a path such as "output.0.id".
func (v value) at(path string) value {
	for step := range strings.SplitSeq(path, ".") {
		object, _ := v.any.(map[string]any)
		list, _ := v.any.([]any)
		v.any = object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			v.any = list[i]
		}
	}
	return v
}

func (v value) text(path string) string {
	if found := v.at(path).any; found != nil {
		return fmt.Sprint(found)
	}
	return ""
}

func (v value) list(path string) (all values) {
	list, _ := v.at(path).any.([]any)
	for _, element := range list {
		all = append(all, value{element})
	}
	return all
}

type values []value

func (all values) each(path string) (texts []string) {
	for _, v := range all {
		if text := v.text(path); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (all values) joined(path string) string { return strings.Join(all.each(path), "") }

func (all values) last() value { return all[len(all)-1] }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in: %s", part, text)
		}
	}
}
