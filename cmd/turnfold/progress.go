package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const (
	barWidth = 30
	// barPause keeps quick commands from showing a bar, and long ones from redrawing it too often.
	barPause = 200 * time.Millisecond
)

// progressBar is a line at the bottom of a terminal. Elsewhere it shows nothing.
type progressBar struct {
	terminal       io.Writer
	started, drawn time.Time
	visible        bool
}

func newProgressBar(out *os.File) progressBar {
	bar := progressBar{started: time.Now(), drawn: time.Now()}
	if isTerminal(out) && os.Getenv("TERM") != "dumb" {
		bar.terminal = out
	}
	return bar
}

func (b *progressBar) show(done float64) {
	if b.terminal == nil || time.Since(b.drawn) < barPause {
		return
	}
	b.drawn, b.visible, done = time.Now(), true, min(max(done, 0), 1)
	left := ""
	if done > 0.01 {
		left = fmt.Sprintf(", %s left", time.Duration(float64(time.Since(b.started))*(1-done)/done).Round(time.Second))
	}
	_, _ = fmt.Fprintf(b.terminal, "\r[%-*s] %3.0f%%%s\x1b[K", barWidth, strings.Repeat("=", int(done*barWidth)), 100*done, left)
}

func (b *progressBar) hide() {
	if b.visible {
		b.visible = false
		_, _ = io.WriteString(b.terminal, "\r\x1b[K")
	}
}

// above returns a writer that first takes the bar away, if the two share a terminal.
func (b *progressBar) above(out *os.File) io.Writer {
	if !isTerminal(out) {
		return out
	}
	return aboveBar{b, out}
}

type aboveBar struct {
	bar *progressBar
	out io.Writer
}

func (w aboveBar) Write(data []byte) (int, error) {
	w.bar.hide()
	return w.out.Write(data)
}
