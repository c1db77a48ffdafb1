package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// These tests run the SDK's commands against the processor, which the SDK's own tests may not import.

const deskConfig = `
channels: {web: {}, whatsapp: {debounceSeconds: 1}}
personas: {support: {allowedTools: [refund, handoff_to_human]}}
defaultPersona: support
tools: {refund: {approval: user, parameters: {type: object}}}
`

// run keeps one of the SDK's roles going until the test ends.
func (s *site) run(party events.Party, role func(*client.Client) error) {
	sdk, stopped := s.connect(party), make(chan struct{})
	s.t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		if err := role(sdk); err != nil && s.ctx.Err() == nil {
			s.t.Error(err)
		}
	}()
}

// startDesk runs a model that calls the tool that a turn's metadata names, and otherwise numbers its answers and repeats its request.
func startDesk(t *testing.T) *site {
	t.Parallel()
	s := startSite(t, deskConfig)
	var answers atomic.Int32
	s.run(events.PartyWorker, func(sdk *client.Client) error {
		return sdk.Work(s.ctx, client.ConsumeOptions{}, func(_ context.Context, e *events.Event) (client.Answer, error) {
			if tool, found := strings.CutPrefix(string(e.Metadata), `{"call":"`); found && e.CauseID == e.TurnID {
				call := events.FunctionCall{Name: strings.TrimSuffix(tool, `"}`), Arguments: `{"reason":"upset"}`}
				return client.Answer{Text: map[string]string{"refund": "One moment."}[call.Name], ToolCalls: []events.ToolCall{{ID: "c1", Function: call}}}, nil
			}
			request := strings.ReplaceAll(string(e.Request), "<", "(") // a reply is cleared of the window's own tags
			return client.Answer{Text: fmt.Sprint("answer ", answers.Add(1), " to ", request)}, nil
		})
	})
	s.run(events.PartyTool, func(sdk *client.Client) error {
		return sdk.RunTools(s.ctx, client.ConsumeOptions{}, func(context.Context, *events.Event) (string, error) { return "refunded", nil })
	})
	return s
}

func calling(tool string) events.Command {
	turn := client.UserTurn("", "Tolong")
	turn.Metadata = fmt.Appendf(nil, `{"call":%q}`, tool)
	return turn
}

// expectReply asks, and looks for parts of the reply. One that starts with ! must be absent.
func (s *site) expectReply(command events.Command, parts ...string) {
	s.t.Helper()
	reply := must(s.channel.Ask(s.ctx, "ayu", command))
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(reply.Content, absent) == negated {
			s.t.Errorf("want %q in: %s", part, reply.Content)
		}
	}
}

func TestEveryTurnOfABurstGetsItsOneReply(t *testing.T) {
	site := startDesk(t)
	replies := make([]*events.Event, 3)
	var asking sync.WaitGroup
	for i := range replies {
		asking.Go(func() {
			turn := client.UserTurn("", fmt.Sprint("part", i))
			turn.Channel = "whatsapp"
			replies[i] = must(site.channel.Ask(site.ctx, "ayu", turn))
		})
	}
	asking.Wait()
	for i, reply := range replies {
		if !strings.Contains(reply.Content, fmt.Sprint("part", i)) {
			t.Errorf("turn %d got %s", i, reply.Content)
		}
	}
}

func TestAskStopsForAnApprovalAndAskStreamingGoesOn(t *testing.T) {
	site := startDesk(t)
	_, err := site.channel.Ask(site.ctx, "ayu", calling("refund"))
	pending, ok := errors.AsType[*client.ApprovalError](err)
	if !ok || len(pending.Requests) != 1 {
		t.Fatalf("got %v", err)
	}
	site.expectReply(client.Deny("", pending.Requests[0].CallID, "too little"), "too little", "!refunded")

	shown := ""
	reply := must(site.channel.AskStreaming(site.ctx, "budi", calling("refund"), func(e *events.Event) {
		shown += e.Text
		if e.Type == events.ApprovalRequested {
			site.send("budi", client.Approve(e.SessionID, e.CallID))
		}
	}))
	if !strings.Contains(reply.Content, "refunded") || shown != "One moment."+reply.Content {
		t.Errorf("showed %q for the reply %q", shown, reply.Content)
	}
}

func TestAPersonTakesOverAndHandsBack(t *testing.T) {
	site := startDesk(t)
	site.run(events.PartyAgent, func(sdk *client.Client) error {
		return sdk.DeliverToAgents(site.ctx, client.ConsumeOptions{}, func(ctx context.Context, e *events.Event) error {
			switch {
			case e.Type != events.Message:
				return nil
			case e.Content == "Back to the bot":
				return sdk.Send(ctx, e.UserID, client.HandToBot(e.SessionID, ""))
			}
			return sdk.Send(ctx, e.UserID, client.HumanTurn(e.SessionID, "Dewi", "Dewi read: "+e.Content))
		})
	})
	if _, err := site.channel.Ask(site.ctx, "ayu", calling("handoff_to_human")); !errors.As(err, new(*client.HandoffError)) {
		t.Fatalf("got %v", err)
	}
	site.expectReply(client.UserTurn("", "Halo?"), "Dewi read: Halo?", "!answer")
	site.expectReply(client.UserTurn("", "Back to the bot"), "answer 1", "Dewi read")
}

func TestTurnsAreRedoneCorrectedAndForgotten(t *testing.T) {
	site := startDesk(t)
	replies := site.watch("ayu", events.Reply)
	must(0, site.connect(events.PartyWorker).Send(site.ctx, "ayu", client.Unprompted("", "whatsapp", "Your parcel is late.")))
	if e := next(site, replies); e.Channel != "whatsapp" || e.Content != "Your parcel is late." {
		t.Errorf("heard %+v", e)
	}
	turn := client.UserTurn("", "I want mangoes")
	turn.Context, turn.Timezone = events.Passages{{Text: "Fruit is in aisle nine"}}, "Asia/Jakarta"
	site.expectReply(turn, "answer 1", "aisle nine")
	site.expectReply(client.Regenerate(""), "answer 2", "!answer 1")
	edit := client.Edit("", turn.ID, "I want durians")
	site.expectReply(edit, "durians", "!mangoes")
	must(site.channel.Ask(site.ctx, "ayu", client.ForgetTurn("", edit.ID)))
	site.expectReply(client.UserTurn("", "What did I want?"), "!durians")
}
