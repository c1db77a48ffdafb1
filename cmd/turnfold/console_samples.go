package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

//go:embed console_demo.yaml
var consoleDemoConfig []byte

// sample is a conversation that the console's demo starts with.
type sample struct {
	user, session, channel string
	profile                map[string]string
	turns                  []sampleTurn
	closed                 bool
}

// sampleTurn is what a user says, and the scripted model's part in it.
type sampleTurn struct {
	says string
	// tool is called with arguments before the reply.
	tool, arguments string
	// reply is the model's or, with agent, that person's. Without a tool or a reply the model fails.
	reply, agent string
}

const handoffTool = "handoff_to_human"

var samples = []sample{
	{user: "ayu", session: "kettle", channel: "web", closed: true, profile: map[string]string{"tone": "informal"}, turns: []sampleTurn{
		{says: "Do you have the steel kettle in teal?", reply: "Yes, the steel kettle comes in teal, and it is in stock."},
		{says: "Great. For any delivery, the courier should leave the parcel with the guard.", reply: "Noted: the courier will leave your parcel with the guard."},
	}},
	{user: "rina", session: "ukuran", channel: "whatsapp", turns: []sampleTurn{
		{says: "Kak, sepatu lari yang biru ada ukuran 39?", reply: "Ada, Kak. Ukuran 39 warna biru masih tersisa tiga pasang."},
		{says: "Kalau kekecilan boleh ditukar?"},
	}},
	{user: "made", session: "warranty", channel: "web", turns: []sampleTurn{
		{says: "My rice cooker stopped heating after a week. Can a person look at this?", tool: handoffTool, arguments: `{"reason":"a warranty claim"}`,
			agent: "Dewi", reply: "Hi Made, I'm sorry about that. Shall we collect it tomorrow and bring you a new one?"},
	}},
	{user: "budi", session: "paket", channel: "whatsapp", turns: []sampleTurn{
		{says: "Halo, paket ORD-5520 katanya sudah sampai, tapi saya belum terima.", tool: "find_order", arguments: `{"id":"ORD-5520"}`,
			reply: "Menurut catatan kami, ORD-5520 masih di kurir dan tiba hari Jumat."},
		{says: "Saya mau bicara dengan orang saja. Hubungi saya di 0812-5550-1234.", tool: handoffTool, arguments: `{"reason":"status paket tidak cocok"}`},
	}},
	{user: "ayu", session: "orders", channel: "web", turns: []sampleTurn{
		{says: "Hi, where is my order ORD-7731? The delivery is late.", tool: "find_order", arguments: `{"id":"ORD-7731"}`,
			reply: "Order ORD-7731 is with the courier, and the delivery is due on Friday."},
		{says: "Please send the invoice of that order to ayu@example.com.", tool: "send_invoice", arguments: `{"id":"ORD-7731","to":"[EMAIL_1]"}`,
			reply: "The invoice for ORD-7731 is on its way to [EMAIL_1]."},
		{says: "Friday is too late for that order. I'd like a refund.", tool: "refund_order", arguments: `{"id":"ORD-7731"}`,
			reply: "ORD-7731 is refunded. The money will be back within three days."},
	}},
}

// samplePlace is a sample turn's metadata.
type samplePlace struct {
	Sample int `json:"sample"`
	Turn   int `json:"turn"`
}

type sampleRequest struct {
	Messages []struct {
		Role    events.Role    `json:"role"`
		Content events.Content `json:"content"`
	} `json:"messages"`
}

// sampleModel stands in for a language model. It follows the samples, and improvises in the playground.
func sampleModel(ctx context.Context, window *events.Event, stream *client.Stream) (client.Answer, error) {
	var request sampleRequest
	if err := json.Unmarshal(window.Request, &request); err != nil {
		return client.Answer{}, client.Permanent(err)
	}
	last := request.Messages[len(request.Messages)-1]
	turn, scripted := scriptedTurn(window)
	if !scripted {
		turn = improvise(last.Content.Text)
	}
	answer := client.Answer{Model: "scripted", FinishReason: "stop", Usage: events.Usage{PromptTokens: window.Tokens.Total}}
	switch {
	case turn.tool != "" && window.CauseID == window.TurnID:
		answer.ToolCalls = []events.ToolCall{{ID: "call_1", Function: events.FunctionCall{Name: turn.tool, Arguments: turn.arguments}}}
		answer.FinishReason, answer.Usage.CompletionTokens = "tool_calls", len(turn.arguments)/4
		return answer, nil
	case turn.reply == "" && window.CauseID == window.TurnID:
		return answer, client.Permanent(errors.New("the model's provider is overloaded"))
	case last.Role == events.RoleTool && strings.Contains(last.Content.Text, `"error"`):
		turn.reply = "I'm sorry, I wasn't able to do that."
	case last.Role == events.RoleTool && !scripted:
		turn.reply = "The tool has answered. Inspect this reply to see its result in my window."
	case turn.reply == "" || turn.agent != "":
		turn.reply = "This is the bot again. How else can I help?"
	}
	for word := range strings.SplitAfterSeq(turn.reply, " ") {
		_, _ = stream.WriteString(word) // it fails only once the window is no longer awaited
		answer.Usage.CompletionTokens++
		if !scripted {
			time.Sleep(40 * time.Millisecond) // as slow as a model, so that the text is seen to stream
		}
	}
	return answer, ctx.Err()
}

func scriptedTurn(window *events.Event) (turn sampleTurn, found bool) {
	var at samplePlace
	if json.Unmarshal(window.Metadata, &at) != nil || at.Sample < 0 || at.Sample >= len(samples) || at.Turn < 0 || at.Turn >= len(samples[at.Sample].turns) {
		return turn, false
	}
	return samples[at.Sample].turns[at.Turn], true
}

var orderNumber = regexp.MustCompile(`ORD-\d+`)

func improvise(content string) sampleTurn {
	paragraphs := strings.Split(content, "\n\n") // the record and the memories come before what the user said
	said := paragraphs[len(paragraphs)-1]
	order := orderNumber.FindString(strings.ToUpper(said))
	turn := sampleTurn{
		arguments: fmt.Sprintf(`{"id":%q}`, cmp.Or(order, "ORD-7731")),
		reply:     "I am a script, not a model. Ask me about an order such as ORD-7731, for a refund, or for a person. Everything else here is Turnfold's own work.",
	}
	switch said = strings.ToLower(said); {
	case strings.Contains(said, "person") || strings.Contains(said, "orang"):
		turn.tool, turn.arguments = handoffTool, `{"reason":"asks for a person"}`
	case strings.Contains(said, "refund"):
		turn.tool = "refund_order"
	case order != "":
		turn.tool = "find_order"
	}
	return turn
}
