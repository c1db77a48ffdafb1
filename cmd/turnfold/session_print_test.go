package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/admin"
	"github.com/turnfold/turnfold/state"
)

func TestASessionIsDrawnWithItsStateApprovalsAndUsage(t *testing.T) {
	var out strings.Builder
	printer := &eventPrinter{out: &out}
	printer.session(admin.Session{UserID: "ayu", SessionID: "s", Open: true, State: events.StateWaiting}, &state.SessionView{
		Open: true, State: events.StateWaiting, Approvals: []state.ApprovalView{{CallID: "call_1", Name: "refund", Arguments: []byte(`{"id":7}`), Approver: "agent"}},
	})
	printer.usage(admin.UserTotals{Usage: map[string]events.Usage{"sales": {TotalTokens: 5}, "support": {TotalTokens: 70}}})
	if !regexp.MustCompile(`(?s)awaits a person.*approval +call_1 by the agent.*refund \{"id":7\}.*sales +5 tokens.*support +70 tokens.*total +75 tokens`).MatchString(out.String()) {
		t.Error(out.String())
	}
}
