package window

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/tokens"
)

const (
	// MinRoom is the least that a preamble must leave of the budget for the conversation.
	MinRoom = 64
	// MaxTaskBytes bounds a session's instructions and plan together.
	MaxTaskBytes = 128 << 10

	maxFrameBytes = 384 << 10
	cutMarker     = "\n[… cut to fit …]\n"
	taskPreface   = "\n\nTask instructions:\n"
	planPreface   = "Current plan:\n"
)

// Persona is what a [Frame] is made from.
type Persona struct {
	Prompt string
	Model  string
	// SetTemperature is sent only if it is not nil, since some models refuse any.
	SetTemperature *float64
	// Tools is a compact JSON array, or nil.
	Tools  []byte
	Budget int
	// Margin is the share of the budget to leave unused.
	Margin float64
	// MediaTokens is what a picture, recording or file counts as, or 0 for [DefaultMediaTokens].
	MediaTokens int
}

// Frame is the part of a request that all users of a persona share, encoded
// and counted once. It is immutable.
type Frame struct {
	counter        *tokens.Counter
	budget, usable int
	mediaTokens    int
	// recordFraming is what the record's message takes beside its lines.
	recordFraming int
	// The notes that a window may add to a history.
	startNote, resumedNote, callsLeftNote, bridge *Message
	// mistral says that the model wants call ids of nine characters, and no user message straight after a result.
	mistral bool

	// opening is a request up to its first message.
	opening string
	// prompt is the system message without its closing quote.
	prompt       string
	promptTokens int
	promptHash   uint64
	// plain and reading close a request, without and with the tool that reads offloaded results.
	plain, reading closing
}

type closing struct {
	json   string
	tokens int
	hash   uint64
}

// NewFrame fails if the prompt and the tools leave no room for a conversation.
func NewFrame(p Persona, counter *tokens.Counter) (*Frame, error) {
	opening := []byte{'{'}
	if p.Model != "" {
		opening = append(events.AppendString(append(opening, `"model":`...), p.Model), ',')
	}
	prompt := `{"role":"system","content":"` + escape(p.Prompt)
	tools, withReader := string(p.Tools), "["+readerDefinition+"]"
	if tools != "" {
		withReader = strings.TrimSuffix(tools, "]") + "," + readerDefinition + "]"
	}
	f := &Frame{
		counter: counter, budget: p.Budget, usable: p.Budget - int(float64(p.Budget)*p.Margin),
		mediaTokens: p.MediaTokens, mistral: isMistral(p.Model),
		recordFraming: messageFraming + counter.Count(wrap(recordTag, recordIntro, "")),
		opening:       string(opening) + `"messages":[`,
		prompt:        prompt, promptHash: xxhash.Sum64String(prompt),
		promptTokens: requestFraming + messageFraming + counter.Count(p.Prompt),
		plain:        newClosing(tools, p.SetTemperature, counter),
		reading:      newClosing(withReader, p.SetTemperature, counter),
	}
	f.startNote = new(textMessage(Note, startNote, meter{Counter: counter}))
	f.resumedNote = new(textMessage(Note, resumedNote, meter{Counter: counter}))
	f.callsLeftNote = new(textMessage(Note, callsLeftNote, meter{Counter: counter}))
	f.bridge = new(textMessage(Assistant, bridgeText, meter{Counter: counter}))
	if f.Spare() < 0 {
		return nil, fmt.Errorf("the system prompt takes %d tokens and the tools %d, which leaves less than %d of the %d that may be used; raise maxTokens or shorten them",
			f.promptTokens, f.plain.tokens, MinRoom, f.usable)
	}
	if size := len(f.prompt) + len(f.reading.json); size > maxFrameBytes {
		return nil, fmt.Errorf("the system prompt and the tools take %d bytes and the limit is %d; shorten them", size, maxFrameBytes)
	}
	return f, nil
}

func newClosing(tools string, temperature *float64, counter *tokens.Counter) closing {
	c := closing{json: "]"}
	if tools != "" {
		c.json += `,"tools":` + tools
		// Providers lay definitions out in their own way, with more white space than JSON needs.
		c.tokens = counter.Count(strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(tools))
		c.tokens = max(c.tokens, counter.Count(tools))
		c.hash = xxhash.Sum64String(tools)
	}
	if temperature != nil {
		c.json += `,"temperature":` + strconv.FormatFloat(*temperature, 'g', -1, 64)
	}
	c.json += "}"
	return c
}

// Spare is how many tokens a task and the user's context may take together.
func (f *Frame) Spare() int { return f.usable - f.promptTokens - f.plain.tokens - MinRoom }

// TaskTokens is what a task takes of [Frame.Spare].
func (f *Frame) TaskTokens(instructions, plan string) int {
	count := 0
	if instructions != "" {
		count += 1 + f.counter.Count(taskPreface+instructions)
	}
	if plan != "" {
		count += messageFraming + f.counter.Count(planPreface+plan)
	}
	return count
}

// Preamble is the start of one session's requests: the system message and the plan.
type Preamble struct {
	frame *Frame
	// tail follows the persona's prompt in the system message.
	tail                      string
	hash                      uint64
	contextTokens, taskTokens int
	plan                      *Message
	// hint is made when a window first needs it.
	hint *hint
}

// Preamble joins the frame, what the model should know of the user, and a task.
// It asks for a brief context if the full one does not fit, and else goes
// without. A task that was accepted under a roomier persona or budget is cut in
// the middle, as the only way left.
func (f *Frame) Preamble(instructions, plan string, describe func(brief bool) string) *Preamble {
	p := &Preamble{frame: f, taskTokens: f.TaskTokens(instructions, plan)}
	for share := f.Spare(); p.taskTokens > f.Spare(); share = share * 3 / 4 {
		instructions, plan = f.counter.CutMiddle(instructions, share, cutMarker), f.counter.CutMiddle(plan, share, cutMarker)
		p.taskTokens = f.TaskTokens(instructions, plan)
	}
	var tail string
	for _, brief := range [...]bool{false, true} {
		context := describe(brief)
		if context == "" {
			break
		}
		if count := 2 + f.counter.Count(context); count <= f.Spare()-p.taskTokens {
			tail, p.contextTokens = "\n\n"+context, count
			break
		}
	}
	if instructions != "" {
		tail += taskPreface + instructions
	}
	p.tail = escape(tail)
	p.hash = f.promptHash ^ xxhash.Sum64String(p.tail)
	if plan != "" {
		// A plan comes from a model and changes often, so it stays out of the system message.
		message := textMessage(Note, planPreface+plan, meter{Counter: f.counter})
		p.plan = &message
	}
	return p
}

// Uses reports whether the preamble, which may be nil, was made from f.
func (p *Preamble) Uses(f *Frame) bool { return p != nil && p.frame == f }

// Size estimates the bytes of heap that the preamble, which may be nil, holds by itself.
func (p *Preamble) Size() int {
	if p == nil {
		return 0
	}
	if p.plan == nil {
		return 64 + len(p.tail)
	}
	return 64 + len(p.tail) + messageBytes + len(p.plan.JSON)
}

// room is what the preamble leaves for the history in a request of at most maxBytes.
func (p *Preamble) room(maxBytes int) cost {
	f := p.frame
	return cost{
		tokens: f.usable - f.promptTokens - f.plain.tokens - p.contextTokens - p.taskTokens,
		bytes:  maxBytes - len(f.opening) - len(f.prompt) - len(f.reading.json) - p.Size(),
	}
}

// escape returns s as it stands between the quotes of a JSON string.
func escape(s string) string {
	out := events.AppendString(nil, s)
	return string(out[1 : len(out)-1])
}
