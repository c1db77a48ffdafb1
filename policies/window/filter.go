package window

import "strings"

// hidden is a kind of text that an answer must not show.
type hidden struct {
	// start is matched in any letter case, and # in it stands for a number.
	start string
	// end closes the text. With "]" brackets nest, and a line break also ends it.
	// If end is empty, start alone is hidden.
	end string
	// reasoning marks a model's private thoughts, as opposed to an echo.
	reasoning bool
	// unopened marks the end of reasoning, met without its start.
	unopened bool
}

// hiddenTexts is indexed by first byte. No start is a prefix of another.
var hiddenTexts = func() (table [256][]hidden) {
	all := []hidden{
		{start: "[THINK]", end: "[/THINK]", reasoning: true},
		{start: "◁think▷", end: "◁/think▷", reasoning: true},
		{start: "<|begin_of_thought|>", end: "<|end_of_thought|>", reasoning: true},
		{start: "<|channel>thought", end: "<channel|>", reasoning: true},
		{start: "<|channel|>analysis<|message|>", end: "<|end|>", reasoning: true},
		{start: "<|start|>assistant"}, {start: "<|channel|>final<|message|>"},
		{start: recordIntro}, {start: memoriesIntro}, {start: passagesIntro},
		{start: "[… cut to fit …]"}, {start: "[end of the result]"}, {start: "[The conversation starts.]"},
	}
	for _, tag := range strings.Fields("think thinking thought reasoning scratchpad seed:think") {
		all = append(all, hidden{start: "<" + tag + ">", end: "</" + tag + ">", reasoning: true})
	}
	for _, tag := range []string{recordTag, memoriesTag, lateResultTag, passagesTag} {
		all = append(all, hidden{start: "<" + tag + ">", end: "</" + tag + ">"})
	}
	for _, h := range all {
		if h.end != "" {
			all = append(all, hidden{start: h.end, unopened: h.reasoning && h.end != "<|end|>"})
		}
	}
	for _, start := range []string{noteStart, humanStart, cutStart} {
		all = append(all, hidden{start: start, end: "]"})
	}
	for _, span := range []string{"second has", "seconds have", "minutes have", "hours have", "days have"} {
		all = append(all, hidden{start: "[# " + span + " passed since", end: "]"})
	}
	for _, h := range all {
		table[h.start[0]] = append(table[h.start[0]], h)
	}
	return table
}()

// watchedMidLine has the bytes that can change a filter's state inside a line. A sentence
// counts only at the start of one, so that prose is not held back.
var watchedMidLine = func() (table [256]bool) {
	for b := range table {
		table[b] = b == '`' || b == '\n' || len(hiddenTexts[b]) > 0 && (b < 'A' || b > 'Z')
	}
	return table
}()

// AnswerFilter removes from a model's answer, as it streams, inline reasoning
// and echoes of the wrappers and markers that windows hold. Text in Markdown
// code is left alone. The zero value is ready for one answer.
//
// However the answer is cut into chunks, the pieces that Write and End return
// add up to [CleanAnswer] of the whole.
type AnswerFilter struct {
	// held may be the first bytes of a start or an end.
	held   string
	inside *hidden
	depth  int // of brackets inside a remark
	// midLine and midWord describe the last byte shown.
	midLine, midWord bool
	// trimming drops the white space that a hidden text leaves behind.
	trimming bool
	// ticks counts a run of backticks, and code is the length of the run that opened code.
	ticks, code int
	// shown counts the bytes returned, and thoughts those of them that came before an unopened end.
	shown, thoughts int
}

// Write takes the next chunk and returns the text that is now known to be fit to show.
func (f *AnswerFilter) Write(chunk string) string { return f.filter(f.held+chunk, false) }

// End returns what was held back. Reasoning that was never closed stays hidden.
func (f *AnswerFilter) End() string { return f.filter(f.held, true) }

// CleanAnswer is what an [AnswerFilter] makes of a whole text.
func CleanAnswer(text string) string {
	var f AnswerFilter
	return f.filter(text, true)
}

// FinalAnswer is [CleanAnswer] for an answer that is complete. It also removes
// reasoning that has only its closing tag, as when the chat template wrote the
// opening one. A stream cannot do that, since it has shown the text by then.
func FinalAnswer(text string) string {
	var f AnswerFilter
	clean := f.filter(text, true)
	if rest := clean[f.thoughts:]; f.thoughts > 0 && strings.TrimSpace(rest) != "" {
		return strings.TrimLeft(rest, " \t\r\n")
	}
	return clean
}

func (f *AnswerFilter) filter(text string, last bool) string {
	var out strings.Builder
	from, i := 0, 0 // text[from:i] is shown and not yet in out
	drop := func(n int) {
		out.WriteString(text[from:i])
		i += n
		from = i
	}
	for i < len(text) {
		b := text[i]
		if f.inside != nil {
			n, undecided := f.skip(text[i:])
			if undecided && !last {
				break
			}
			drop(n)
			continue
		}
		if f.trimming && isSpace(b) {
			drop(1)
			continue
		}
		if n := f.prose(text[i:]); n > 0 {
			i += n
			f.trimming, f.midWord, f.shown = false, !isSpace(text[i-1]), f.shown+n
			continue
		}
		f.trackCode(b)
		h, n, undecided := f.startAt(text[i:])
		if undecided && !last {
			break
		}
		if h != nil {
			drop(n)
			f.hide(h)
			continue
		}
		f.trimming, f.midLine, f.midWord = false, b != '\n', !isSpace(b)
		f.shown++
		i++
	}
	f.held = text[i:]
	if out.Len() == 0 {
		return text[from:i]
	}
	out.WriteString(text[from:i])
	return out.String()
}

// prose counts the bytes at the start of text that need no look, which is most of a line.
func (f *AnswerFilter) prose(text string) (n int) {
	if !f.midLine || f.ticks > 0 {
		return 0
	}
	for n < len(text) && !watchedMidLine[text[n]] {
		n++
	}
	return n
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

func (f *AnswerFilter) hide(h *hidden) {
	f.trimming = !f.midWord
	if h.unopened {
		f.thoughts = f.shown
	}
	if h.end != "" {
		f.inside, f.depth = h, 0
	}
}

// trackCode follows Markdown's backticks. It may see a byte other than a backtick twice.
func (f *AnswerFilter) trackCode(b byte) {
	const fence = 3
	switch {
	case b == '`':
		f.ticks++
		return
	case f.code == 0:
		f.code = f.ticks
	case f.ticks >= f.code:
		f.code = 0
	}
	f.ticks = 0
	if b == '\n' && f.code < fence {
		f.code = 0
	}
}

// startAt returns the hidden text that text starts with, and the length of its start.
func (f *AnswerFilter) startAt(text string) (found *hidden, n int, undecided bool) {
	candidates := hiddenTexts[text[0]]
	if len(candidates) == 0 || f.code > 0 || f.midLine && !watchedMidLine[text[0]] {
		return nil, 0, false
	}
	for i := range candidates {
		n, more := matchStart(text, candidates[i].start)
		if n > 0 {
			return &candidates[i], n, false
		}
		undecided = undecided || more
	}
	return nil, 0, undecided
}

// skip returns how many bytes of text belong to the hidden text, and notes its end.
func (f *AnswerFilter) skip(text string) (n int, undecided bool) {
	if f.inside.end != "]" {
		n, undecided = matchStart(text, f.inside.end)
		if n > 0 {
			f.inside = nil
		}
		return max(n, 1), undecided
	}
	switch b := text[0]; {
	case b == '[':
		f.depth++
	case b == ']' && f.depth > 0:
		f.depth--
	case b == ']' || b == '\n':
		f.inside = nil
	}
	return 1, false
}

// matchStart returns the length of pattern at the start of text, or 0.
// Undecided means that text ends before a difference shows.
func matchStart(text, pattern string) (n int, undecided bool) {
	const maxDigits = 6
	for i := range len(pattern) {
		from := n
		for pattern[i] == '#' && n < len(text) && n-from < maxDigits && '0' <= text[n] && text[n] <= '9' {
			n++
		}
		switch {
		case n == len(text):
			return 0, true
		case n > from:
		case lower(text[n]) == lower(pattern[i]):
			n++
		default:
			return 0, false
		}
	}
	return n, false
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}
