package ops_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

func (s *site) forget(user string, command events.Command) {
	s.t.Helper()
	command.Type, command.ID = events.CommandForget, nats.NewInbox()
	heard := make(chan *events.Event, 16)
	defer must(s.sdk.Listen(user, []events.Type{events.Forgotten, events.Rejected}, func(e *events.Event) { heard <- e }))()
	check(s.sdk.Send(s.t.Context(), user, command))
	if e := <-heard; e.Type != events.Forgotten {
		s.t.Fatal(e.Rejection())
	}
}

func TestWhatIsForgottenIsInNoExportOrReplay(t *testing.T) {
	t.Parallel()
	s := embedded(t, shop)
	s.answer(s.say("ayu", "", "Is the PEPAYA shop open?"), "Until nine.")
	turn := client.UserTurn("", "My order is MANGGIS, mail me at ayu@example.com")
	turn.Channel = "default"
	secret := s.do(identity.Channel, "ayu", turn)
	call := s.answer(secret, "", "find_order")
	s.answer(s.say("ayu", "other", "Do you sell RAMBUTAN?"), "RAMBUTAN is sold out.")
	result := events.Command{Type: events.CommandTurn, ID: "result", Role: events.RoleTool, ToolCallID: call.CallID, Content: events.Text("MANGGIS is late")}
	s.answer(s.do(identity.Tool, "ayu", result), "MANGGIS comes on Friday.")
	tone := client.UserTurn("", "Thank you for the NANAS")
	tone.Profile = events.Profile{"nickname": "KEDONDONG", "tone": "formal"}
	s.answer(s.do(identity.Channel, "ayu", tone), "You are welcome.")
	s.do(identity.Ops, "ayu", events.Command{Type: events.CommandImport, ID: "import", SessionID: "old", Messages: events.PastMessages{
		{ID: "u1", Role: events.RoleUser, Content: events.Text("I am allergic to SIRSAK")}, {ID: "a1", Role: events.RoleAssistant, Content: events.Text("No SIRSAK, then.")},
		{ID: "u2", Role: events.RoleUser, Content: events.Text("I like JAMBU")},
	}})
	s.order("ayu", "", events.CommandClose)
	s.say("budi", "", "I want DURIAN")

	s.forget("ayu", events.Command{TurnID: secret.TurnID})
	s.forget("ayu", events.Command{SessionID: "other", All: true})
	s.forget("ayu", events.Command{ProfileKey: "nickname"})
	s.forget("ayu", events.Command{SessionID: "old", TurnID: "u1"})
	s.say("ayu", "other", "Do you sell KELAPA?")

	gone := []string{"MANGGIS", "RAMBUTAN", "KEDONDONG", "SIRSAK", "ayu@example.com"}
	export := s.export(ops.ExportRequest{User: "ayu"})
	_, journal, _ := strings.Cut(export, `"journal"`)
	s.wantText("the export", export, nil, gone...)
	s.wantText("its journal", journal, []string{"PEPAYA", "NANAS", "formal", "JAMBU", "KELAPA", `"forgotten": true`})
	for _, sel := range []replay.Selection{{}, {User: "ayu"}, {Session: "default"}, {To: time.Now().Add(time.Hour), From: secret.Time}} {
		_, replayed := s.replay(sel)
		s.wantText("the replay", replayed, []string{"You are welcome."}, gone...)
	}
	published := must(s.sdk.Conn().SubscribeSync("turnfold.replay.audit.>"))
	_, tally := collect(s, ops.Replay, ops.ReplayRequest{Publish: "audit"})
	var again strings.Builder
	for range tally.Events {
		again.Write(must(published.NextMsg(time.Minute)).Data)
	}
	s.wantText("the published replay", again.String(), []string{"DURIAN", "KELAPA"}, gone...)
	if tally := s.wantVerified(); tally.Forgotten < 8 || tally.Forgotten > tally.Entries-6 {
		t.Errorf("verify: %+v", tally)
	}
}

func TestALongTranscriptIsExportedAndOutlastsARebuild(t *testing.T) {
	t.Parallel()
	s := outside(t, "")
	s.say("ayu", "", "First, write to ayu@example.com")
	for range 8 {
		s.say("ayu", "", strings.Repeat("A long story. ", 500))
	}
	s.order("ayu", "", events.CommandClose)
	for _, trimmed := range []bool{false, true} {
		s.stop()
		if trimmed {
			s.stored("ayu").trimJournal()
		}
		s.start()
		s.rebuild(replay.RebuildOptions{User: "ayu"})
		s.stop()
		s.start()
		items, _ := collect(s, ops.ShowHistory, ops.SessionRequest{User: "ayu", Session: "default"})
		if len(items) < 10 || items[0].Content.Text != "First, write to [EMAIL_1]" {
			t.Fatalf("the history has %d items", len(items))
		}
	}
	_, transcript, _ := strings.Cut(s.held("ayu"), `"transcript"`)
	s.wantText("the exported transcript", transcript, []string{"First, write to ayu@example.com", `"kind": "closed"`})
	s.order("ayu", "", events.CommandErase)
	if sessions, _ := collect(s, ops.ListHistory, ops.SessionRequest{User: "ayu"}); len(sessions) > 0 {
		t.Errorf("after an erasure: %+v", sessions)
	}
}

func TestAnExportShowsARejectionThatFollowedATimer(t *testing.T) {
	t.Parallel()
	s := outside(t, "conversation: {idleTimeoutMinutes: 0.02}")
	window := s.say("ayu", "", "Hello")
	s.stop()
	s.await("the idle time", func() bool { return time.Since(window.Time) > 1300*time.Millisecond })
	// It is in the inbox before the timer's tick.
	late := events.Command{Type: events.CommandTurn, ID: "late", Role: events.RoleTool, ToolCallID: "unknown"}
	check(s.sdk.WithToken(s.token(identity.Tool)).Send(t.Context(), "ayu", late))
	s.start()
	s.await("the rejection in the export", func() bool { return strings.Contains(s.export(ops.ExportRequest{User: "ayu"}), `"rejected": true`) })
}
