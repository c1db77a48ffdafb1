package events_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/turnfold/turnfold/events"
)

func turn(role, fields string) string {
	return `{"type":"turn","id":"m1","role":"` + role + `",` + fields + `}`
}

func x(n int) string { return strings.Repeat("x", n) }

// Each body is followed by its normal form's fields after type, id and sessionId.
var accepted = map[string][2]string{
	"a user turn":         {turn("user", `"content":"Halo"`), `"role":"user","content":"Halo"`},
	"a BOM and CRLF":      {"\uFEFF" + turn("user", `"content":"Halo"`) + "\r\n", `"role":"user","content":"Halo"`},
	"half an emoji":       {turn("user", `"content":"ok \ud83d"`), `"role":"user","content":"ok �"`},
	"invalid UTF-8":       {turn("user", "\"content\":\"caf\xe9\""), `"role":"user","content":"caf�"`},
	"nulls":               {turn("user", `"content":"a","name":null,"metadata":null,"profile":null,"claims":null,"tool_calls":null`), `"role":"user","content":"a"`},
	"spaced metadata":     {turn("user", "\"content\":\"a\",\"metadata\":{ \"n\":\n12345678901234567890, \"s\":\"\\ud83d\" }"), `"role":"user","content":"a","metadata":{"n":12345678901234567890,"s":"�"}`},
	"a number in profile": {turn("user", `"content":"a","profile":{"age":30,"gone":null}`), `"role":"user","content":"a","profile":{"age":"30"}`},
	"provider fields":     {turn("assistant", `"content":"a","refusal":null,"annotations":[],"profile":{"a":"b"},"claims":{"role":"admin"}`), `"role":"assistant","content":"a"`},
	"a user's tool calls": {turn("user", `"content":"a","tool_calls":[{"function":{"name":"f"}}],"text":"b"`), `"role":"user","content":"a"`},
	"an empty result":     {turn("tool", `"content":"","toolCallId":"c1"`), `"role":"tool","tool_call_id":"c1"`},
	"object arguments": {
		turn("assistant", `"content":null,"tool_calls":[{"id":"c","index":0,"function":{"name":"f","arguments":{"a": 1}}}]`),
		`"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\":1}"}}]`,
	},
	"an image beside blank text": {
		turn("user", `"content":[{"type":"text","text":" "},{"type":"image_url","text":"stray","image_url":{"url":"https://example.com/a.png"}}]`),
		`"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]`,
	},
	"brackets in text": {turn("user", `"content":"`+strings.Repeat("[{", 99)+`"`), `"role":"user","content":"` + strings.Repeat("[{", 99) + `"`},
	"a reset":          {`{"type":"reset","id":"m1"}`, `"mode":"hard"`},
	"a cleared plan":   {`{"type":"task","id":"m1","plan":""}`, `"plan":""`},
	"a zero minScore":  {`{"type":"recall","id":"m1","query":"q","minScore":0}`, `"query":"q","minScore":0`},
}

func TestDecodeCommandNormalizes(t *testing.T) {
	for name, test := range accepted {
		command, rejection := events.DecodeCommand([]byte(test[0]))
		if rejection != nil {
			t.Errorf("%s: %v", name, rejection)
			continue
		}
		got, err := command.Encode()
		want := `{"type":"` + string(command.Type) + `","id":"m1","sessionId":"default",` + test[1] + "}"
		if err != nil || string(got) != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", name, got, err, want)
		}
	}
}

func TestSnakeCaseKeepsSessionsApart(t *testing.T) {
	command, _ := events.DecodeCommand([]byte(turn("user", `"content":"a","session_id":"orders"`)))
	if command.SessionID != "orders" {
		t.Errorf("session is %q", command.SessionID)
	}
}

func TestLargeInputIsNormal(t *testing.T) {
	for _, body := range []string{
		turn("user", `"content":"`+x(100<<10)+`"`),
		turn("tool", `"tool_call_id":"c","content":"`+strings.Repeat(`{\"k\":\"value\"},`, 36_000)+`"`),
		turn("user", `"content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,`+x(750<<10)+`"}}]`),
	} {
		if _, rejection := events.DecodeCommand([]byte(body)); rejection != nil {
			t.Errorf("%d bytes: %v", len(body), rejection)
		}
	}
}

var rejected = []struct {
	body     string
	code     events.Code
	mentions string
	id       string
}{
	{``, events.CodeInvalid, "JSON", ""},
	{`SECRET`, events.CodeInvalid, "JSON", ""},
	{`["SECRET"]`, events.CodeInvalid, "object", ""},
	{`null`, events.CodeInvalid, "type", ""},
	{`{"id":"m1","content":"SECRET`, events.CodeInvalid, "JSON", "m1"},
	{`{"type":"close","id":"m1"}{"type":"close","id":"m2"}`, events.CodeInvalid, "one JSON object", "m1"},
	{`{"type":"SECRET","id":"m1"}`, events.CodeInvalid, "type", "m1"},
	{`{"type":"close"}`, events.CodeInvalid, "id", ""},
	{`{"type":"close","id":7}`, events.CodeInvalid, "id must be a string", ""},
	{`{"content":{"SECRET":1},"type":"turn","id":"m1"}`, events.CodeInvalid, "content must be", "m1"},
	{turn("system", `"content":"SECRET"`), events.CodeInvalid, "role", "m1"},
	{turn("user", `"content":"a","role":"assistant"`), events.CodeInvalid, "twice", "m1"},
	{turn("user", `"content":" \n\u00a0"`), events.CodeInvalid, "blank", "m1"},
	{turn("user", `"content":[]`), events.CodeInvalid, "blank", "m1"},
	{turn("user", `"content":[{"type":"text","text":""}]`), events.CodeInvalid, "blank", "m1"},
	{turn("user", `"content":[{"type":"SECRET"}]`), events.CodeInvalid, "content[0]", "m1"},
	{turn("user", `"content":[{"type":"image_url"}]`), events.CodeInvalid, "content[0]", "m1"},
	{turn("user", `"content":"a","metadata":"SECRET"`), events.CodeInvalid, "metadata", "m1"},
	{turn("user", `"content":"a","profile":{"SECRET":[]}`), events.CodeInvalid, "profile", "m1"},
	{turn("user", `"content":"a","x":`+strings.Repeat("[", 100)+strings.Repeat("]", 100)), events.CodeInvalid, "nested", "m1"},
	{turn("user", `"x":`+strings.Repeat("[", 700<<10)), events.CodeInvalid, "nested", "m1"},
	{turn("user", `"content":"a","channel":"_SECRET"`), events.CodeInvalid, "channel", "m1"},
	{turn("assistant", `"content":null`), events.CodeInvalid, "fail", "m1"},
	{turn("assistant", `"tool_calls":[{"id":"SECRET"}]`), events.CodeInvalid, "function.name", "m1"},
	{turn("tool", `"content":"SECRET"`), events.CodeInvalid, "tool_call_id", "m1"},
	{`{"type":"task","id":"m1"}`, events.CodeInvalid, "instructions", "m1"},
	{`{"type":"reset","id":"m1","mode":"SECRET"}`, events.CodeInvalid, "mode", "m1"},
	{`{"type":"recall","id":"m1","query":"q","limit":101}`, events.CodeInvalid, "limit", "m1"},
	{`{"type":"recall","id":"m1","query":"q","minScore":1.5}`, events.CodeInvalid, "minScore", "m1"},
	{`{"type":"fail","id":"m1"}`, events.CodeInvalid, "replyTo", "m1"},
	{`{"type":"close","id":"` + x(257) + `"}`, events.CodeTooLarge, "id", ""},
	{`{"type":"close","id":"m1","sessionId":"` + x(257) + `"}`, events.CodeTooLarge, "sessionId", "m1"},
	{turn("user", `"content":"`+x(1000<<10)+`"`), events.CodeTooLarge, "limit", "m1"},
	{turn("user", `"content":"`+strings.Repeat("\xff", 400<<10)+`"`), events.CodeTooLarge, "limit", "m1"},
	{turn("user", `"content":"a","metadata":{"a":"`+x(16<<10)+`"}`), events.CodeTooLarge, "metadata", "m1"},
	{turn("user", `"content":"a","profile":{"a":"`+x(513)+`"}`), events.CodeTooLarge, "profile", "m1"},
	{turn("user", `"content":[`+strings.Repeat("{},", 250_000)+`{}]`), events.CodeTooLarge, "parts", "m1"},
	{turn("assistant", `"tool_calls":[`+strings.Repeat("{},", 250_000)+`{}]`), events.CodeTooLarge, "tool calls", "m1"},
}

func TestDecodeCommandRejects(t *testing.T) {
	for _, test := range rejected {
		command, rejection := events.DecodeCommand([]byte(test.body))
		switch {
		case rejection == nil:
			t.Errorf("%.80s: accepted", test.body)
		case !errors.Is(rejection, test.code) || !strings.Contains(rejection.Message, test.mentions):
			t.Errorf("%.80s: got %q, want %s mentioning %q", test.body, rejection, test.code, test.mentions)
		case command.ID != test.id || len(command.SessionID) > events.MaxIDBytes:
			t.Errorf("%.80s: left the id %.20q and the session %.20q", test.body, command.ID, command.SessionID)
		}
		if body, _ := command.Encode(); rejection != nil && strings.Contains(rejection.Message+string(body), "SECRET") {
			t.Errorf("%.80s: user text is in %q or %s", test.body, rejection, body)
		}
	}
}

// An accepted command survives encoding unchanged, and whatever is echoed makes a valid event.
func FuzzDecodeCommand(f *testing.F) {
	for _, test := range accepted {
		f.Add([]byte(test[0]))
	}
	for _, test := range rejected {
		f.Add([]byte(test.body[:min(len(test.body), 400)]))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		command, rejection := events.DecodeCommand(body)
		echo := events.Event{Type: events.Reply, CauseID: command.ID, SessionID: command.SessionID, Metadata: command.Metadata}
		if encoded := jsontext.Value(echo.AppendJSON(nil)); !encoded.IsValid() || !utf8.ValidString(command.Content.String()) {
			t.Fatalf("invalid echo: %s", encoded)
		}
		if rejection != nil {
			return
		}
		encoded, err := command.Encode()
		if err != nil {
			t.Fatal(err)
		}
		again, rejection := events.DecodeCommand(encoded)
		if diff := cmp.Diff(command, again, cmpopts.EquateEmpty()); rejection != nil || diff != "" {
			t.Fatalf("%s came back with %v\n%s", encoded, rejection, diff)
		}
	})
}

func BenchmarkDecodeCommand(b *testing.B) {
	for name, body := range map[string]string{
		"turn":    `{"type":"turn","id":"KQ2XNf0bT1uA9cEw5hZr7L","sessionId":"orders","role":"user","content":"Pesanan saya ORD-7731 belum sampai, bisa tolong dicek statusnya?"}`,
		"escapes": turn("user", `"content":"`+strings.Repeat(`\ud83d`, 130_000)+`"`),
		"arrays":  turn("user", `"x":[`+strings.Repeat("[],", 260_000)+`0]`),
		"calls":   turn("assistant", `"tool_calls":[`+strings.Repeat("{},", 260_000)+`{}]`),
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(body)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = events.DecodeCommand(data)
			}
		})
	}
}

func TestARefusalBecomesText(t *testing.T) {
	for _, fields := range []string{`"content":null,"refusal":"I cannot"`, `"content":[{"type":"refusal","refusal":"I cannot"}]`} {
		c, rejection := events.DecodeCommand([]byte(`{"type":"turn","id":"a","role":"assistant",` + fields + `}`))
		if rejection != nil || c.Content.String() != "I cannot" {
			t.Errorf("%s gave %q, %v", fields, c.Content.String(), rejection)
		}
	}
}
