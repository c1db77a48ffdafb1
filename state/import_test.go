package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
)

func (c *chat) past(id, role, content string, ago time.Duration) with {
	return with{"id": id, "role": role, "content": content, "time": c.now.Add(-ago)}
}

// imports returns the counts of the one event that an import may give.
func (c *chat) imports(sessionID string, messages ...with) events.ImportCounts {
	c.t.Helper()
	return c.send(with{"type": "import", "sessionId": sessionID, "messages": messages}).is(events.Imported).only(events.Imported).Counts
}

// said lists a session's items by id, each with its turn.
func (c *chat) said(sessionID string) string {
	var ids []string
	for _, item := range c.transcript(sessionID) {
		ids = append(ids, fmt.Sprint(item.Kind, ":", item.ID, "/", item.TurnID))
	}
	return strings.Join(ids, " ")
}

func TestAnImportFillsHistoryMemoryAndTheRecordOnce(t *testing.T) {
	c := newChat(t, "")
	asks := c.past("a1", "assistant", "", 3*day)
	asks["tool_calls"] = []with{call("c1", "find_order", `{"id":"ORD-7731"}`)}
	result := c.past("t1", "tool", "In the KELAPA warehouse", 3*day)
	result["tool_call_id"] = "c1"
	messages := []with{c.past("u1", "user", "Where is ORD-7731? Write to ayu@example.com", 3*day), asks, result, c.past("a2", "assistant", "It ships on Friday.", 3*day-time.Minute)}

	equal(t, "the first import", c.imports("old", messages[:3]...), events.ImportCounts{Stored: 3})
	c.restart()
	equal(t, "a longer one", c.imports("old", messages...), events.ImportCounts{Stored: 1, Repeated: 3})
	equal(t, "the same again", c.imports("old", messages...), events.ImportCounts{Repeated: 4})
	equal(t, "the history", c.said("old"), "user:u1/u1 call:a1/u1 result:t1/u1 assistant:a2/u1")
	equal(t, "the first message's time", c.transcript("old")[0].Time, c.now.Add(-3*day).UnixNano())
	equal(t, "its text", c.rules.Reveal(c.user, c.transcript("old")[0].Content.Text, false), "Where is ORD-7731? Write to ayu@example.com")
	lacks(t, c.kept(), "ayu@example.com")
	equal(t, "events of timers", len(c.wait(time.Hour).events), 0)

	memories := c.recall("ORD-7731")
	if len(memories) == 0 || memories[0].Time.After(c.now.Add(-2*day)) || strings.Count(fmt.Sprint(memories), "Where is ORD-7731") != 1 {
		t.Errorf("the memories are %+v", memories)
	}
	has(t, string(c.says("Any news?", with{"sessionId": "old"}).window().Request), "Where is ORD-7731?", "KELAPA", "Friday")
}

func TestAnImportLeavesALiveSessionAlone(t *testing.T) {
	c := newChat(t, "")
	c.says("Is the shop open?", with{"id": "live"})
	old := []with{c.past("u1", "user", "I lost my MANGGIS card", 9*day), c.past("a1", "assistant", "It is blocked now.", 9*day)}
	equal(t, "an open session", c.imports("default", old...), events.ImportCounts{Live: 2})
	c.answer("Until nine.", with{"id": "answer"}).only(events.Reply)
	lacks(t, c.kept(), "MANGGIS")

	c.send(with{"type": "close", "id": "close"})
	equal(t, "a closed one", c.imports("default", old...), events.ImportCounts{Stored: 2})
	equal(t, "the history", c.said("default"), "user:u1/u1 assistant:a1/u1 user:live/live assistant:answer/live closed:close/")
	has(t, fmt.Sprint(c.recall("MANGGIS card")), "MANGGIS")
	has(t, string(c.says("And on Sunday?").window().Request), "Is the shop open?")
}

func TestAnImportReportsWhatIsPastRetention(t *testing.T) {
	c := newChat(t, "retention: {historyDays: 10, memoryDays: 100}")
	messages := []with{
		c.past("gone", "user", "My DURIAN order", 101*day), c.past("memory", "user", "My locker code is SALAK", 50*day),
		{"id": "untimed", "role": "user", "content": "Hello"}, c.past("future", "assistant", "Hello to you", -day),
	}
	equal(t, "the counts", c.imports("s", messages...), events.ImportCounts{Stored: 3, Expired: 1})
	equal(t, "the counts again", c.imports("s", messages...), events.ImportCounts{Repeated: 3, Expired: 1})
	equal(t, "the history", c.said("s"), "user:untimed/untimed assistant:future/untimed")
	for _, item := range c.transcript("s") {
		equal(t, "the time of "+item.ID, item.Time, c.now.UnixNano())
	}
	has(t, fmt.Sprint(c.recall("locker code")), "SALAK")
	lacks(t, c.kept(), "DURIAN")
}

func TestImportingAgainDoesNotBringBackWhatWasForgotten(t *testing.T) {
	c := newChat(t, "")
	messages := []with{c.past("u1", "user", "My code is MANGGIS", day), c.past("a1", "assistant", "MANGGIS, noted.", day), c.past("u2", "user", "Thanks a lot", day)}
	c.imports("one", messages...)
	c.imports("two", messages...)
	c.send(with{"type": "forget", "sessionId": "one", "turnId": "u1"}).only(events.Forgotten)
	c.send(with{"type": "forget", "sessionId": "two", "all": true}).only(events.Forgotten)
	c.now = c.now.Add(time.Hour)

	equal(t, "after a turn", c.imports("one", messages...), events.ImportCounts{Repeated: 3})
	equal(t, "after a session", c.imports("two", append(messages, c.past("u3", "user", "I am back", time.Minute))...), events.ImportCounts{Repeated: 3, Stored: 1})
	lacks(t, c.export()+fmt.Sprint(c.transcript("")), "MANGGIS")
}
