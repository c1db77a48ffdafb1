package bench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// The mean length of a generated message, in words.
const userWords, assistantWords = 16, 26

const maxLag = 2500

// turn is a chat message of a numbered user.
type turn struct {
	user    int
	command events.Command
}

func userID(user int) string { return "u" + strconv.Itoa(user) }

// workload is a sequence of turns that can be produced again and again.
type workload = iter.Seq[turn]

func message(user, n, words int) turn {
	c := events.Command{Type: events.CommandTurn, ID: strconv.Itoa(n), Role: events.RoleUser}
	if n%2 == 1 {
		c.Role, c.ReplyTo, words = events.RoleAssistant, strconv.Itoa(n-1), assistantWords
	}
	c.Content = events.Text(say(user, n, n%2 == 0, words))
	return turn{user, c}
}

// chats has users take turns through exchanges first to last, exclusive.
// An answer comes half a round after its question, or maxLag questions if that is sooner.
type chats struct {
	firstUser, users int
	first, last      int
	// words is the length of a user's message; 0 is the usual one.
	words int
}

func (c chats) turns(yield func(turn) bool) {
	if c.words == 0 {
		c.words = userWords
	}
	at := func(k, side int) turn { return message(c.firstUser+k%c.users, 2*(c.first+k/c.users)+side, c.words) }
	total, lag := c.users*(c.last-c.first), min(c.users/2, maxLag)
	for k := range total + lag {
		if k < total && !yield(at(k, 0)) || k >= lag && !yield(at(k-lag, 1)) {
			return
		}
	}
}

// transcripts are whole conversations, which users play side by side.
type transcripts struct {
	prompt        string
	conversations [][]events.Command
}

// readTranscripts reads JSON Lines of {"messages": [...]}.
func readTranscripts(r io.Reader) (*transcripts, error) {
	t := &transcripts{}
	for decoder := jsontext.NewDecoder(r); ; {
		var line struct {
			Messages []events.Command `json:"messages"`
		}
		if err := json.UnmarshalDecode(decoder, &line); errors.Is(err, io.EOF) && len(t.conversations) > 0 {
			return t, nil
		} else if err != nil || len(line.Messages) == 0 {
			return nil, errors.Join(fmt.Errorf(`transcript %d is not {"messages": [...]}`, len(t.conversations)+1), err)
		}
		if line.Messages[0].Role == events.RoleSystem {
			t.prompt, line.Messages = line.Messages[0].Content.String(), line.Messages[1:]
		}
		t.conversations = append(t.conversations, line.Messages)
	}
}

// toolTranscripts have a long system prompt, and a 2 KB tool result for each question.
func toolTranscripts(count int) *transcripts {
	t := &transcripts{prompt: say(0, 0, false, 1200)}
	for user := range count {
		var conversation []events.Command
		for n := 0; n < 16; n += 2 {
			id := fmt.Sprint("call_", n)
			call := events.ToolCall{ID: id, Function: events.FunctionCall{Name: "look_up", Arguments: fmt.Sprintf(`{"order":"ORD-%d"}`, user*16+n)}}
			result := fmt.Sprintf(`{"status":"open","total":%d,"notes":%q}`, user+n, say(user, 1000+n, false, 360))
			conversation = append(conversation,
				message(user, n, userWords).command,
				events.Command{Role: events.RoleAssistant, ToolCalls: []events.ToolCall{call}},
				events.Command{Role: events.RoleTool, ToolCallID: id, Content: events.Text(result)},
				events.Command{Role: events.RoleAssistant, Content: message(user, n+1, 0).command.Content})
		}
		t.conversations = append(t.conversations, conversation)
	}
	return t
}

func (t *transcripts) turns(yield func(turn) bool) {
	for n, more := 0, true; more; n++ {
		more = false
		for user, conversation := range t.conversations {
			if n < len(conversation) {
				c := conversation[n]
				c.Type, c.ID, more = events.CommandTurn, strconv.Itoa(n), true
				if !yield(turn{user, c}) {
					return
				}
			}
		}
	}
}

// allow gives the default persona the transcripts' prompt and tools.
func (t *transcripts) allow(s *settings.Settings) {
	var tools []string
	for turn := range t.turns {
		for _, call := range turn.command.ToolCalls {
			if !slices.Contains(tools, call.Function.Name) {
				tools = append(tools, call.Function.Name)
			}
		}
	}
	s.Personas = map[string]settings.Persona{s.Auth.DefaultRole: {SystemPrompt: t.prompt, AllowedTools: tools}}
}

// makesWindow is true of a user turn, and of tool calls once their results are in.
func (t turn) makesWindow() bool {
	return t.command.Role == events.RoleUser || len(t.command.ToolCalls) > 0
}

// Export writes the generated conversations as a file for "turnfold run" and for peers.
func Export(w io.Writer, o Options) error {
	buffered := bufio.NewWriter(w)
	encoder := jsontext.NewEncoder(buffered)
	for t := range o.chats().turns {
		line := map[string]any{"type": t.command.Type, "userId": userID(t.user), "id": t.command.ID, "role": t.command.Role, "content": t.command.Content}
		if err := json.MarshalEncode(encoder, line, json.Deterministic(true)); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
