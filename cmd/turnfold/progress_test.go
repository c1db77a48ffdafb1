package main

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTheProgressBarMakesWayForOutput(t *testing.T) {
	var screen strings.Builder
	bar := progressBar{terminal: &screen, started: time.Now().Add(-time.Hour)}
	bar.show(0.5)
	if _, err := (aboveBar{&bar, &screen}).Write([]byte("a line\n")); err != nil {
		t.Fatal(err)
	}
	bar.hide()
	if !regexp.MustCompile("^\r\\[={15} {15}\\]  50%, 1h0m\\ds left\x1b\\[K\r\x1b\\[Ka line\n$").MatchString(screen.String()) {
		t.Errorf("%q", &screen)
	}
}
