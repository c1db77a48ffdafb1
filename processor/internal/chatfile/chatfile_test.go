package chatfile_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/chatfile"
)

// read describes each message of a file on a line, and each fault by its place.
func read(t *testing.T, file string) (lines []string) {
	t.Helper()
	err := chatfile.Records(iotest.HalfReader(strings.NewReader(file)), func(r chatfile.Record) bool {
		var e chatfile.Envelope
		var messages []chatfile.Message
		fault := r.Fault
		if fault == nil {
			fault = chatfile.Decode(r.Data, &e)
		}
		if fault == nil {
			messages, fault = e.Conversation(r.Data, nil)
		}
		if fault != nil {
			lines = append(lines, "bad "+r.Place())
		}
		for _, m := range messages {
			lines = append(lines, describe(&m))
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func describe(m *chatfile.Message) string {
	if m.Fault != nil {
		return fmt.Sprint("bad message ", m.Index)
	}
	line := strings.TrimSpace(fmt.Sprint(m.Role, " ", m.ToolCallID)) + ": " + m.Content.String()
	for _, part := range m.Content.Parts {
		if part.Image != nil {
			line += " <" + part.Image.URL + ">"
		} else if part.File != nil {
			line += " <" + part.File.Name + " " + part.File.Data + ">"
		}
	}
	for _, call := range m.ToolCalls {
		line += fmt.Sprintf("[%s %s%s]", call.ID, call.Function.Name, call.Function.Arguments)
	}
	return line
}

func TestEveryFormatGivesTheSameConversation(t *testing.T) {
	for name, c := range map[string]struct{ file, callID string }{
		"Chat Completions": {callID: "c", file: `{"messages":[{"role":"developer","content":"Be brief."},{"role":"user","content":"Weather?"},
			{"role":"assistant","content":null,"tool_calls":[{"id":"c","type":"function","function":{"name":"sky","arguments":"{\"in\":\"Solo\"}"}}]},
			{"role":"tool","tool_call_id":"c","content":"31C"},{"role":"assistant","content":"Hot."}]}`},
		"function_call": {callID: "call_1_0", file: `{"system":"Be brief.","messages":[{"Role":"User","Content":"Weather?"},
			{"role":"assistant","function_call":{"name":"sky","arguments":"{\"in\":\"Solo\"}"}},
			{"role":"function","name":"sky","content":"31C"},{"role":"assistant","content":"Hot."}]}`},
		"Responses": {callID: "c", file: `{"system":"Be brief.","messages":[{"type":"message","role":"user","content":[{"type":"input_text","text":"Weather?"}]},
			{"type":"reasoning","summary":[]},{"type":"function_call","id":"fc","call_id":"c","name":"sky","arguments":"{\"in\":\"Solo\"}"},
			{"type":"function_call_output","call_id":"c","output":"31C"},{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hot."}]}]}`},
		"Anthropic": {callID: "c", file: `{"system":[{"type":"text","text":"Be brief."}],"messages":[{"role":"user","content":"Weather?"},
			{"role":"assistant","content":[{"type":"thinking","thinking":"Hm."},{"type":"tool_use","id":"c","name":"sky","input":{"in": "Solo"}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":"31C"}]}]},
			{"role":"assistant","content":[{"type":"text","text":"Hot."}]}]}`},
		"ShareGPT": {callID: "call_2_0", file: `{"conversations":[{"from":"system","value":"Be brief."},{"from":"human","value":"Weather?"},
			{"from":"function_call","value":"{\"name\":\"sky\",\"arguments\":{\"in\":\"Solo\"}}"},{"from":"observation","value":"31C"},{"from":"gpt","value":"Hot."}]}`},
		"LangChain's messages_to_dict": {callID: "c", file: `[{"type":"system","data":{"content":"Be brief.","type":"system"}},{"type":"human","data":{"content":["Weather?"],"id":null}},
			{"type":"ai","data":{"content":[{"type":"tool_use","id":"c","name":"sky","input":{"in":"Solo"}}],"tool_calls":[{"name":"sky","args":{"in":"Solo"},"id":"c","type":"tool_call"}]}},
			{"type":"tool","data":{"content":"31C","tool_call_id":"c"}},{"type":"AIMessageChunk","data":{"content":"Hot.","tool_calls":[],"additional_kwargs":{}}}]`},
		"LangChain's dumpd and model_dump": {callID: "c", file: `{"messages":[{"lc":1,"type":"constructor","id":["langchain","schema","messages","SystemMessage"],"kwargs":{"content":"Be brief."}},
			{"type":"human","content":"Weather?"},
			{"type":"ai","content":"","tool_calls":[],"additional_kwargs":{"tool_calls":[{"id":"c","function":{"name":"sky","arguments":"{\"in\":\"Solo\"}"}}]}},
			{"type":"tool","content":"31C","tool_call_id":"c"},{"type":"ai","content":"Hot."}]}`},
		"the AI SDK's UIMessage": {callID: "c", file: `[{"id":"s","role":"system","parts":[{"type":"text","text":"Be brief."}]},{"id":"u","role":"user","parts":[{"type":"text","text":"Weather?"}]},
			{"id":"a","role":"assistant","parts":[{"type":"step-start"},{"type":"reasoning","text":"Hm."},
			{"type":"tool-sky","toolCallId":"c","state":"output-available","input":{"in":"Solo"},"output":"31C"},
			{"type":"step-start"},{"type":"text","text":"Hot.","state":"done"},{"type":"data-card","data":{}}]}]`},
		"the AI SDK 4": {callID: "c", file: `{"system":"Be brief.","messages":[{"role":"user","content":"Weather?"},{"role":"assistant","content":"Hot.","parts":[
			{"type":"tool-invocation","toolInvocation":{"state":"result","toolCallId":"c","toolName":"sky","args":{"in":"Solo"},"result":"31C"}},{"type":"text","text":"Hot."}]}]}`},
		"the AI SDK's ModelMessage": {callID: "c", file: `{"system":"Be brief.","messages":[{"role":"user","content":"Weather?"},
			{"role":"assistant","content":[{"type":"tool-call","toolCallId":"c","toolName":"sky","input":{"in":"Solo"}}]},
			{"role":"tool","content":[{"type":"tool-result","toolCallId":"c","toolName":"sky","output":{"type":"text","value":"31C"}}]},{"role":"assistant","content":"Hot."}]}`},
	} {
		want := []string{"system: Be brief.", "user: Weather?", `assistant: [` + c.callID + ` sky{"in":"Solo"}]`, "tool " + c.callID + ": 31C", "assistant: Hot."}
		if diff := cmp.Diff(want, read(t, strings.NewReplacer("\n", "", "\t", "").Replace(c.file))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestParallelCallsMediaAndBadMessages(t *testing.T) {
	got := read(t, `{"messages":[
		{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}},{"type":"text","text":"This?"}]},
		{"role":"user","parts":[{"type":"file","mediaType":"application/pdf","filename":"a.pdf","url":"data:application/pdf;base64,BBBB"}]},
		{"type":"function_call","call_id":"a","name":"one","arguments":"{}"},{"type":"function_call","call_id":"b","name":"two","arguments":"{}"},
		{"role":"user","content":[{"type":"text","text":"And?"},{"type":"tool_result","tool_use_id":"b","content":"2"},{"type":"tool_result","tool_use_id":"a","content":[{"n":1}]}]},
		{"role":"narrator","content":"?"},{"role":"user","content":[{"type":"hologram"}]},7
	]}`)
	want := []string{"user: This? <data:image/png;base64,AAAA>", "user:  <a.pdf data:application/pdf;base64,BBBB>", "assistant: [a one{}][b two{}]",
		"tool b: 2", `tool a: [{"n":1}]`, "user: And?", "bad message 5", "bad message 6", "bad message 7"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const one, two = `{"messages":[{"role":"user","content":"a \"]},\\"}]}`, `{"messages":[{"role":"user","content":"b"}]}`
	indented := func(value string) string {
		v := jsontext.Value(value)
		_ = v.Indent()
		return string(v)
	}
	array := "[" + one + "," + two + "]"
	for name, file := range map[string]string{
		"lines":              one + "\n\n" + two,
		"an array":           array,
		"an indented array":  "\uFEFF\r\n" + strings.ReplaceAll(indented(array), "\n", "\r\n"),
		"a trailing comma":   "[" + one + "," + two + ",\n]",
		"indented objects":   indented(one) + "\n" + indented(two) + "\n",
		"joined files":       "\uFEFF" + one + "\r\n\uFEFF" + two + "\r\n",
		"arrays of messages": one[12:len(one)-1] + "\n" + two[12:len(two)-1],
	} {
		if diff := cmp.Diff([]string{`user: a "]},\`, "user: b"}, read(t, file)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for file, want := range map[string][]string{
		"// chats\n[\n" + two + "]":             {"bad line 1", "user: b"},
		one[:30] + "\n" + two:                   {"bad line 1", "user: b"},
		`{"messages":[` + "\n" + two:            {"bad line 1", "user: b"},
		"[\n{oops},\n" + two + "\n]":            {"bad line 2, element 1", "user: b"},
		"[" + two + ",\n" + `{"messages":[{"ro`: {"user: b", "bad line 2, element 2", "bad line 2"},
	} {
		if diff := cmp.Diff(want, read(t, file)); diff != "" {
			t.Errorf("%q: %s", file, diff)
		}
	}
}

func TestTimes(t *testing.T) {
	jakarta, want := time.FixedZone("WIB", 7*3600), time.Date(2026, time.January, 31, 2, 30, 0, 0, time.UTC)
	for _, text := range []string{`"2026-01-31T02:30:00Z"`, `"2026-01-31 09:30:00+07"`, `"2026-01-31 02:30:00 UTC"`, `"2026-01-31 09:30"`, `1769826600`, `1769826600000`, `"1769826600.0"`} {
		if got, fault := chatfile.ParseTime(jsontext.Value(text), jakarta); fault != nil || !got.Equal(want) {
			t.Errorf("%s gives %v, %v", text, got, fault)
		}
	}
	for _, text := range []string{`"2026-01-31 09:30"`, `"01/02/2026"`, `20260131`, `true`, `"NaN"`} {
		if got, fault := chatfile.ParseTime(jsontext.Value(text), nil); fault == nil || fault.Code != events.CodeInvalid {
			t.Errorf("%s gives %v", text, got)
		}
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(`[{"messages":[{"role":"assistant","parts":[{"type":"tool-a","output":1},{"type":"text"}]},{"from":"function_call","value":"{}"}]}]`)
	f.Fuzz(func(t *testing.T, file string) { read(t, file) })
}
