package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// style is the parameter of an ANSI sequence.
type style string

const (
	stylePlain  style = "0"
	styleBold   style = "1"
	styleDim    style = "2"
	styleRed    style = "31"
	styleGreen  style = "32"
	styleYellow style = "33"
	styleCyan   style = "36"
)

const (
	labelWidth   = 9
	excerptRunes = 160
)

// indented makes text printable, and indents its further lines so that none can pass for another event.
func indented(text string, width int) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", width))
}

// line prints text after a label.
func (p *eventPrinter) line(margin string, s style, label, text string) {
	p.endStreaming()
	text = indented(text, len([]rune(margin))+labelWidth)
	if s == styleDim {
		text = p.paint(s, text)
	}
	_, _ = fmt.Fprintf(p.out, "%s%s%s\n", p.paint(styleDim, margin), p.label(s, label), text)
}

func (p *eventPrinter) label(s style, label string) string {
	return p.paint(s, fmt.Sprintf("%-*s ", labelWidth-1, label))
}

func (p *eventPrinter) paint(s style, text string) string {
	if !p.color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[" + string(stylePlain) + "m"
}

// excerpt fits text on one line, and keeps both its ends.
func excerpt(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > excerptRunes {
		runes = slices.Concat(runes[:excerptRunes/2], []rune(" … "), runes[len(runes)-excerptRunes/2:])
	}
	return printable(string(runes))
}

// printable spells out the characters with which text could steer a terminal
// or reorder what it shows. It leaves valid JSON valid.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// caption opens a paragraph with a remark of the program's own.
func (p *eventPrinter) caption(text string) {
	_, _ = fmt.Fprintf(p.out, "\n%s\n", p.paint(styleBold, "# "+text))
}
