package e2e

import (
	"testing"
	"time"

	"github.com/turnfold/turnfold/policies/identity"
)

const idleIn3s = `conversation: {idleTimeoutMinutes: 0.05, topicSwitch: {detection: "off"}}`

func TestASessionClosesOnceAtItsDeadlineAcrossARestart(t *testing.T) {
	s := open(t, idleIn3s)
	s.say("ayu", "m1", "Where is ORD-7731?")
	window := s.expect("window m1")
	s.restart()
	closed := s.expect("failed unanswered", "closed idle")
	if after := closed.Time.Sub(window.Time); after != 3*time.Second {
		t.Fatalf("closed %v after the turn", after)
	}
	s.restart()
	s.say("ayu", "m2", "any news yet")
	wantText(t, string(s.expect("window m2").Request), "ORD-7731")
}

func TestATimerDuringABacklogDoesNotCloseASessionWhoseTurnIsWaiting(t *testing.T) {
	s := open(t, `conversation: {idleTimeoutMinutes: 0.1, topicSwitch: {detection: "off"}}`)
	s.say("ayu", "m1", "first")
	s.expect("window m1")
	s.stop()
	s.say("ayu", "m2", "second, in time")
	s.await("the timer", func() bool { return len(s.stored("TURNFOLD_TIMERS", "turnfold.fired.*")) > 0 })
	s.start()
	s.expect("window m2", "failed unanswered", "closed idle")
}

func TestAToolThatNeverAnswersTimesOut(t *testing.T) {
	s := open(t, "{conversation: {toolTimeoutSeconds: 0.2}, personas: {user: {allowedTools: [look_up]}}}")
	s.say("ayu", "m1", "Where is ORD-7731?")
	s.publish(command("ayu", s.serviceToken(identity.Worker),
		`{"type":"turn","id":"a1","role":"assistant","replyTo":"m1","tool_calls":[{"id":"c","function":{"name":"look_up","arguments":"{}"}}]}`))
	s.expect("window m1", "tool-authorized a1")
	window, _ := s.next()
	wantText(t, string(window.Request), `"role":"tool"`)
}

func TestRetentionLeavesOnlyTheArchiveOfAUserWhoNeverReturns(t *testing.T) {
	s := open(t, `
conversation: {idleTimeoutMinutes: 0.005}
retention: {eventsHours: 0.0005, journalDays: 0.00002, memoryDays: 0.00002, onExpiry: archive}
processor: {partitions: 2}`)
	s.say("ayu", "m1", "My parcel ORD-7731 is late, write to ayu@example.com")
	s.await("the archive", func() bool {
		archive, err := s.js.ObjectStore(t.Context(), "TURNFOLD_ARCHIVE")
		if err != nil {
			return false
		}
		objects, _ := archive.List(t.Context())
		for _, object := range objects {
			text := must(archive.GetString(t.Context(), object.Name))
			wantText(t, text, "ORD-7731")
			wantNoText(t, "the archive", text, "ayu")
		}
		return len(objects) > 0
	})
	s.await("the events, entries and key to go", func() bool {
		return len(s.stored("TURNFOLD_OUT", "turnfold.out.>")) == 0 && len(s.records()) == 0 && s.user("ayu").Key == nil
	})
	s.restart()
	s.say("ayu", "m2", "hello again")
	wantNoText(t, "the window", string(s.expect("window m2").Request), "ORD-7731")
}
