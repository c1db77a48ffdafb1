// Package clients runs openai-go against a server that .ci/checks/http-clients.sh starts.
// It is a module of its own because the SDK takes a minute to compile.
package clients

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

func connect(t *testing.T) openai.Client {
	if os.Getenv("API") == "" {
		t.Fatal("run this through .ci/checks/http-clients.sh")
	}
	return openai.NewClient(option.WithBaseURL(os.Getenv("API")+"/v1/"), option.WithAPIKey(os.Getenv("USER_TOKEN")))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestResponsesStreamResumeListAndCancel(t *testing.T) {
	api, ctx := connect(t), t.Context()
	conversation := must(api.Conversations.New(ctx, conversations.ConversationNewParams{}))
	ask := responses.ResponseNewParams{
		Model: "default", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("hold go")},
		Conversation: responses.ResponseNewParamsConversationUnion{OfString: openai.String(conversation.ID)},
	}
	stream := api.Responses.NewStreaming(ctx, ask)
	var id, text string
	for text == "" && stream.Next() {
		id, text = cmp.Or(id, stream.Current().Response.ID), stream.Current().Delta
	}
	after := must(stream.Current().SequenceNumber, cmp.Or(stream.Err(), stream.Close()))
	must(0, must(http.Post(os.Getenv("MODEL")+"/release/go", "", nil)).Body.Close())
	stream = api.Responses.GetStreaming(ctx, id, responses.ResponseGetParams{StartingAfter: openai.Int(after)})
	for stream.Next() {
		text += stream.Current().Delta
	}
	final := must(stream.Current().Response, stream.Err())
	equal(t, []string{text, final.OutputText(), string(final.Status)}, "Before, after.", "Before, after.", "completed")

	ask.Background, ask.Input.OfString = openai.Bool(true), openai.String("hold forever")
	cancelled := must(api.Responses.Cancel(ctx, must(api.Responses.New(ctx, ask)).ID))
	equal(t, []string{string(cancelled.Status)}, "cancelled")

	var texts []string
	items := api.Conversations.Items.ListAutoPaging(ctx, conversation.ID, conversations.ItemListParams{Limit: openai.Int(1), Order: "asc"})
	for len(texts) < 3 && items.Next() {
		texts = append(texts, items.Current().AsMessage().Content[0].Text)
	}
	equal(t, must(texts, items.Err()), "hold go", "Before, after.", "hold forever")

	ask.Temperature = openai.Float(0)
	_, err := api.Responses.New(ctx, ask)
	refusal, _ := errors.AsType[*openai.Error](err)
	equal(t, []string{refusal.Param}, "temperature")
}

func TestChatCompletionsAccumulate(t *testing.T) {
	api := connect(t)
	stream := api.Chat.Completions.NewStreaming(t.Context(), openai.ChatCompletionNewParams{
		Model: "default", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("I am ayu@example.com")},
	}, option.WithHeader("X-Turnfold-Session", "go"))
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	choice := must(whole.Choices, stream.Err())[0]
	equal(t, []string{choice.Message.Content, choice.FinishReason}, "You said: I am ayu@example.com", "stop")
}
