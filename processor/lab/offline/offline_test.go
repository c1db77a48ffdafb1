package offline_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/lab/offline"
)

const config = `personas: {agent: {allowedTools: [lookup]}}`

func stream(t *testing.T, in io.Reader, out io.Writer) (int, error) {
	s, err := settings.Parse("test.yaml", []byte(config))
	if err != nil {
		return 0, err
	}
	return offline.Run(t.Context(), s, in, out, zerolog.Nop())
}

func run(t *testing.T, file string) (output string, rejected int) {
	t.Helper()
	var out bytes.Buffer
	rejected, err := stream(t, strings.NewReader(file), &out)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), rejected
}

// expect compares the events, each as its user, type and cause, or for a rejection its code and line.
func expect(t *testing.T, output string, want ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(output) {
		e, err := events.DecodeEvent([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		if where, _, _ := strings.Cut(e.Message, ":"); e.Type == events.Rejected {
			got = append(got, fmt.Sprint(e.UserID, " ", e.Code, " ", where))
		} else {
			got = append(got, fmt.Sprint(e.UserID, " ", e.Type, " ", e.CauseID))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func turn(user, more string) string {
	return `{"type":"turn","userId":"` + user + `","role":"user","content":"Di mana ORD-7731? ☕"` + more + "}\n"
}

func TestAnyLineMovesTheClockForEveryone(t *testing.T) {
	output, _ := run(t, turn("b", `,"time":"2026-03-02T09:00:00Z"`)+turn("a", "")+turn("c", `,"time":"2026-03-02 16:14:00+07:00"`)+
		turn("d", `,"time":"2026-03-02T09:15:00Z","id":"mine"`))
	expect(t, output, "b window line-1", "a window line-2", "c window line-3", "a failed timer-2", "a closed timer-3",
		"b failed timer-2", "b closed timer-3", "d window mine")
}

func TestUsersMayBeListedOneAfterAnother(t *testing.T) {
	output, _ := run(t, turn("a", `,"time":"2026-06-01T09:00:00Z"`)+
		turn("b", `,"time":"2026-01-01T09:00:00Z"`)+turn("b", `,"time":"2026-01-01T09:05:00Z"`)+turn("b", `,"time":"2026-01-02T09:00:00Z"`))
	expect(t, output, "a window line-1", "b window line-2", "b window line-3", "b failed timer-3", "b closed timer-4", "b window line-4")
}

func TestBadLinesAreNamedAndTheRunGoesOn(t *testing.T) {
	output, rejected := run(t, "not json\n\n"+
		`{"type":"turn","role":"user","content":"whose?"}`+"\n"+
		turn("a", `,"time":"yesterday"`)+
		`{"type":"turn","userId":"a","role":"tool","tool_call_id":"c9"}`+"\n"+
		`{"messages":"none"}`+"\n"+
		`{"messages":[7,{"role":"user","content":" "}]}`+"\n"+
		strings.Repeat("[", 100_000)+"\n"+
		turn("a", `,"name":"`+strings.Repeat("x", events.MaxCommandBytes)+`"`)+
		turn(strings.Repeat("u", 300), "")+
		"null\n"+
		turn("a", `,"name":"Jos`+"\xe9"+`"`)+
		strings.TrimSpace(turn("a", `,"id":null`)))
	expect(t, output, " invalid line 1", " invalid line 3", "a invalid line 4", "a unknown-call line 5", "line-6 invalid line 6",
		"line-7 invalid line 7", "line-7 invalid line 7", " invalid line 8", "a too-large line 9", " too-large line 10", " invalid line 11",
		"a invalid line 12", "a window line-13")
	if rejected != 12 {
		t.Errorf("%d rejections were counted", rejected)
	}
}

func TestTranscript(t *testing.T) {
	output, _ := run(t, `{"id":"t","claims":{"role":"agent"},"messages":[`+
		`{"role":"system","content":"Be brief."},{"role":"developer","content":[{"type":"text","text":"Be kind."}]},`+
		`{"role":"user","content":"Where is it?"},`+
		`{"role":"assistant","content":null,"refusal":null,"tool_calls":[{"id":"c","type":"function","function":{"name":"lookup","arguments":"{}"}}]},`+
		`{"role":"tool","tool_call_id":"c","content":"Here"},{"role":"assistant","content":"Here."}]}`+"\n"+
		`{"messages":[{"role":"user","content":"Hello"}]}`)
	expect(t, output, "t window t.2", "t tool-authorized t.3", "t window t.4", "t reply t.5", "line-2 window line-2.0")
	if strings.Count(output, `Be brief.\n\nBe kind.`) != 2 {
		t.Errorf("the system messages are not the instructions of two windows:\n%s", output)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	clean := turn("a", "") + turn("b", "")
	want, _ := run(t, clean)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", " \r\n") + "\r\n", utf16, strings.ReplaceAll(clean, "userId", "user_id")} {
		if got, _ := run(t, file); got != want {
			t.Errorf("%q gives\n%s", file, got)
		}
	}
}

func TestOutputIsTheSameOnAnyNumberOfCores(t *testing.T) {
	var file strings.Builder
	for i := range 1500 {
		at := time.Date(2026, time.March, 2, 9, i/10, 0, 0, time.UTC)
		file.WriteString(turn(fmt.Sprint("u", i*i%397), `,"time":"`+at.Format(time.RFC3339)+`"`))
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one, _ := run(t, file.String())
	runtime.GOMAXPROCS(5)
	if five, _ := run(t, file.String()); five != one || strings.Count(one, `"type":"closed"`) < 100 {
		t.Error("the outputs differ, or no timers fired")
	}
}

func TestEventsComeBeforeTheInputEnds(t *testing.T) {
	in, feed := io.Pipe()
	output, out := io.Pipe()
	done := make(chan error)
	go func() {
		_, err := stream(t, in, out)
		done <- err
	}()
	lines := bufio.NewReader(output)
	for i := range 2 {
		if _, err := io.WriteString(feed, turn("a", "")); err != nil {
			t.Fatal(err)
		}
		line, _ := lines.ReadString('\n')
		expect(t, line, fmt.Sprint("a window line-", i+1))
	}
	if err := errors.Join(feed.Close(), <-done); err != nil {
		t.Fatal(err)
	}
}

func TestReadAndWriteErrorsStopTheRun(t *testing.T) {
	broken := errors.New("broken")
	if _, err := stream(t, iotest.ErrReader(broken), io.Discard); !errors.Is(err, broken) {
		t.Errorf("a failed read gives %v", err)
	}
	closed, out := io.Pipe()
	_ = closed.CloseWithError(broken)
	if _, err := stream(t, strings.NewReader(strings.Repeat(turn("a", ""), 3000)), out); !errors.Is(err, broken) {
		t.Errorf("a failed write gives %v", err)
	}
}

func TestATranscriptOfAnyFormatBringsItsOwnTools(t *testing.T) {
	const messages = `"messages":[{"role":"user","content":"Weather?"},
		{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"sky","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"31C"}]}]`
	output, _ := run(t, `[{"id":"with","system":"Be brief.","tools":[{"name":"sky","input_schema":{"type":"object"}}],`+messages+`},
		{"id":"bad","tools":[{"name":"sky","input_schema":{"type":7}}],`+messages+`},
		{"id":"without",`+messages+`}]`)
	expect(t, output, "with window with.0", "with tool-authorized with.1", "with window with.2", "bad invalid line 4",
		"without window without.0", "without tool-denied without.1", "without window without.1", "without unknown-call line 7")
	if strings.Count(output, "31C") != 1 || strings.Count(output, "Be brief.") != 2 {
		t.Errorf("the result or the system prompt is not where it belongs:\n%s", output)
	}
}
