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
	// MinRoom is the least that a head must leave of the budget for the conversation.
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
	Prompt      string
	Model       string
	Temperature float64
	// Tools is a compact JSON array, or nil.
	Tools  []byte
	Budget int
	// Margin is the share of the budget to leave unused.
	Margin float64
}

// Frame is the part of a request that all users of a persona share, encoded
// and counted once. It is immutable.
type Frame struct {
	counter        *tokens.Counter
	budget, usable int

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
		opening: string(opening) + `"messages":[`,
		prompt:  prompt, promptHash: xxhash.Sum64String(prompt),
		promptTokens: requestFraming + messageFraming + counter.Count(p.Prompt),
		plain:        newClosing(tools, p.Temperature, counter),
		reading:      newClosing(withReader, p.Temperature, counter),
	}
	if f.Spare() < 0 {
		return nil, fmt.Errorf("the system prompt takes %d tokens and the tools %d, which leaves less than %d of the %d that may be used; raise maxTokens or shorten them",
			f.promptTokens, f.plain.tokens, MinRoom, f.usable)
	}
	if size := len(f.prompt) + len(f.reading.json); size > maxFrameBytes {
		return nil, fmt.Errorf("the system prompt and the tools take %d bytes and the limit is %d; shorten them", size, maxFrameBytes)
	}
	return f, nil
}

func newClosing(tools string, temperature float64, counter *tokens.Counter) closing {
	c := closing{json: "]"}
	if tools != "" {
		c.json += `,"tools":` + tools
		// Providers lay definitions out in their own way, with more white space than JSON needs.
		c.tokens = counter.Count(strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(tools))
		c.tokens = max(c.tokens, counter.Count(tools))
		c.hash = xxhash.Sum64String(tools)
	}
	c.json += `,"temperature":` + strconv.FormatFloat(temperature, 'g', -1, 64) + "}"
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

// Head is the start of one session's requests: the system message and the plan.
type Head struct {
	frame *Frame
	// tail ends the system message.
	tail                      string
	hash                      uint64
	contextTokens, taskTokens int
	plan                      *Message
}

// Head joins the frame, what the model should know of the user, and a task.
// It asks for a brief context if the full one does not fit, and else goes
// without. A task that was accepted under a roomier persona or budget is cut in
// the middle, as the only way left.
func (f *Frame) Head(instructions, plan string, describe func(brief bool) string) *Head {
	h := &Head{frame: f, taskTokens: f.TaskTokens(instructions, plan)}
	for share := f.Spare(); h.taskTokens > f.Spare(); share = share * 3 / 4 {
		instructions, plan = f.counter.CutMiddle(instructions, share, cutMarker), f.counter.CutMiddle(plan, share, cutMarker)
		h.taskTokens = f.TaskTokens(instructions, plan)
	}
	var tail string
	for _, brief := range [...]bool{false, true} {
		context := describe(brief)
		if count := 2 + f.counter.Count(context); count <= f.Spare()-h.taskTokens {
			tail, h.contextTokens = "\n\n"+context, count
			break
		}
	}
	if instructions != "" {
		tail += taskPreface + instructions
	}
	h.tail = escape(tail) + `"}`
	h.hash = f.promptHash ^ xxhash.Sum64String(h.tail)
	if plan != "" {
		// A plan comes from a model and changes often, so it stays out of the system message.
		message := textMessage(Note, planPreface+plan, f.counter)
		h.plan = &message
	}
	return h
}

// Uses reports whether the head, which may be nil, was made from f.
func (h *Head) Uses(f *Frame) bool { return h != nil && h.frame == f }

// Size estimates the bytes of heap that the head, which may be nil, holds by itself.
func (h *Head) Size() int {
	if h == nil {
		return 0
	}
	if h.plan == nil {
		return 64 + len(h.tail)
	}
	return 64 + len(h.tail) + messageBytes + len(h.plan.JSON)
}

// room is what the head leaves for the history in a request of at most maxBytes.
func (h *Head) room(maxBytes int) cost {
	f := h.frame
	return cost{
		tokens: f.usable - f.promptTokens - f.plain.tokens - h.contextTokens - h.taskTokens,
		bytes:  maxBytes - len(f.opening) - len(f.prompt) - len(f.reading.json) - h.Size(),
	}
}

// escape returns s as it stands between the quotes of a JSON string.
func escape(s string) string {
	out := events.AppendString(nil, s)
	return string(out[1 : len(out)-1])
}
