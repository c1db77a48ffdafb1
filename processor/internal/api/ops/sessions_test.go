package ops_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

func TestSessionsAreFoundAndShownRedacted(t *testing.T) {
	t.Parallel()
	s := embedded(t, "")
	s.answer(s.say("ayu", "orders", "Mail the invoice to ayu@example.com"), "Sent to [EMAIL_1].")
	s.say("ayu", "", "Hello")
	s.say("auth0|budi", "", "Halo")
	s.order("auth0|budi", "", events.CommandClose)

	if open, _ := collect(s, ops.ListSessions, ops.ListRequest{Limit: 10}); len(open) != 2 || open[0].SessionID != "default" || open[0].Waiting != "worker" || open[1].Waiting != "" {
		t.Errorf("open sessions: %+v", open)
	}
	if found, err := ops.FindSession(t.Context(), s.operator, "", "orders"); err != nil || found.UserID != "ayu" {
		t.Errorf("found %+v, %v", found, err)
	}
	_, err := ops.FindSession(t.Context(), s.operator, "", "default")
	s.wantError(err, "--user")
	_, err = ops.FindSession(t.Context(), s.operator, "auth0|budi", "orders")
	s.wantError(err, "no such session")

	view := s.show("ayu", "orders")
	if len(view.Turns) != 2 || view.Tokens.History == 0 {
		t.Errorf("shown: %+v", view)
	}
	s.wantText("the session", fmt.Sprint(view), []string{"[EMAIL_1]"}, "ayu@example.com")
}

func TestASessionShowsItsStateApprovalsAndUsage(t *testing.T) {
	t.Parallel()
	s := embedded(t, "{personas: {user: {allowedTools: [refund]}}, tools: {refund: {approval: agent}}}")
	window := s.say("ayu", "", "Refund me")
	s.do(identity.Worker, "ayu", events.Command{
		Type: events.CommandTurn, ID: "asks", Role: events.RoleAssistant, ReplyTo: window.CauseID, Usage: events.Usage{PromptTokens: 70, CompletionTokens: 5},
		ToolCalls: []events.ToolCall{{ID: "c", Function: events.FunctionCall{Name: "refund", Arguments: "{}"}}},
	})
	views, totals := collect(s, ops.ShowSession, ops.SessionRequest{User: "ayu", Session: "default"})
	listed, _ := collect(s, ops.ListSessions, ops.ListRequest{User: "ayu"})
	if views[0].State != events.StateBot || len(views[0].Approvals) != 1 || totals.Usage["user"].TotalTokens != 75 || listed[0].Waiting != "approval" {
		t.Errorf("shown: %+v, %+v, %+v", views, totals, listed)
	}
}

func TestAListReadsSnapshotsAndTheJournalsTail(t *testing.T) {
	t.Parallel()
	const crowd = 1500
	s := outside(t, "")
	s.crowd(crowd, 1)
	s.stop()
	s.start()
	s.say("user7", "", "Any news?")
	s.say("newcomer", "", "Hello")

	recent, listing := collect(s, ops.ListSessions, ops.ListRequest{Limit: 5})
	if len(recent) != 5 || !listing.More || recent[0].UserID != "newcomer" || recent[1].UserID != "user7" || recent[1].Tokens <= recent[2].Tokens {
		t.Errorf("recent: %+v %+v", recent, listing)
	}
	for _, limit := range []int{0, crowd + 1} {
		all, listing := collect(s, ops.ListSessions, ops.ListRequest{Limit: limit})
		seen := map[string]bool{}
		for _, session := range all {
			seen[session.UserID] = true
		}
		if len(all) != crowd+1 || len(seen) != crowd+1 || listing.More {
			t.Errorf("limit %d gave %d sessions of %d users, %+v", limit, len(all), len(seen), listing)
		}
	}
}

func TestAnExportHoldsOneUserAndNothingAfterAnErasure(t *testing.T) {
	t.Parallel()
	const ayu = "+6281234567890"
	s := embedded(t, "")
	s.say(ayu, "past", "My locker code is MANGGIS")
	s.order(ayu, "past", events.CommandClose)
	s.answer(s.say(ayu, "", "Write to ayu@example.com"), "I will write to [EMAIL_1].")
	for _, other := range []string{"budi", "citra", "dewi", "*", ">"} {
		s.say(other, "", "My locker code is DURIAN")
	}

	s.wantText("the export", s.export(ops.ExportRequest{User: ayu}), []string{"MANGGIS", `"[EMAIL_1]": "ayu@example.com"`, `"journal"`, `"type": "reply"`}, "DURIAN", "budi")
	s.wantText("a redacted export", s.export(ops.ExportRequest{User: ayu, Redacted: true}), []string{"MANGGIS", "[EMAIL_1]"}, "ayu@example.com")
	s.wantText("the export of *", s.export(ops.ExportRequest{User: "*"}), []string{"DURIAN"}, "MANGGIS", "budi")
	_, err := ops.Export(t.Context(), s.operator, ops.ExportRequest{}, io.Discard)
	s.wantError(err, "name the user")

	s.order(ayu, "", events.CommandErase)
	if results := s.rebuild(replay.RebuildOptions{}); len(results) != 5 {
		t.Errorf("rebuilt after the erasure: %+v", results)
	}
	s.say(ayu, "", "I am back")
	_, replayed := s.replay(replay.Selection{})
	s.wantText("the replay", replayed, []string{"DURIAN", "I am back", `"erased"`}, "MANGGIS", "EMAIL_1")
	s.wantText("the export", s.export(ops.ExportRequest{User: ayu}), []string{"I am back"}, "MANGGIS", "example.com")
	s.wantVerified()

	pseudonym := `"user":"` + identity.Pseudonym(ayu) + `"`
	s.wantText("the log", s.log.String(), []string{`"call":"user-export","redacted":false,` + pseudonym, `"call":"erase",` + pseudonym}, ayu, "MANGGIS", "eyJ")
}

func TestOnlyAnOpsTokenIsAnswered(t *testing.T) {
	t.Parallel()
	s := outside(t, "")
	for token, cause := range map[string]string{s.token(identity.Worker): "lacks the scope", s.token(identity.Ops) + "x": "not signed", "": "Bearer"} {
		caller := s.operator
		caller.Token = func() string { return token }
		_, err := ops.GetStatus.Call(t.Context(), caller, ops.StatusRequest{}, nil)
		s.wantError(err, cause)
	}
	s.wantText("the log", s.log.String(), []string{"operator's call refused"}, `"call":"status"`, "eyJ")
}

func TestStatusShowsOwnersTimersAndUsers(t *testing.T) {
	t.Parallel()
	s := embedded(t, "conversation: {idleTimeoutMinutes: 0.4}")
	s.say("auth0|ayu", "", "Hello")
	s.await("the timer", func() bool {
		p := s.status().Partitions[replay.PartitionOf("auth0|ayu", partitions)]
		return p.Owner == "embedded" && p.Timers == 1 && p.Users == 1 && p.Lag == 0 && *p.Quarantined == 0
	})
}
