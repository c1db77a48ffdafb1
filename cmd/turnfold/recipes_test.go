package main

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/lab/offline"
)

func TestTheManualsRecipesGiveTheirEvents(t *testing.T) {
	page := manual()["conversations.md"]
	config := must(settings.Parse("conversations.md", []byte(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1])))
	recipes := regexp.MustCompile("(?s)```jsonl\n(.*?)```\n\nEvents: (.*?)\\.\n").FindAllStringSubmatch(page, -1)
	if len(recipes) != strings.Count(page, "```jsonl") {
		t.Fatal("a recipe does not list its events")
	}
	for _, recipe := range recipes {
		var printed bytes.Buffer
		must(offline.Run(t.Context(), config, strings.NewReader(recipe[1]), &printed, zerolog.Nop()))
		var types []string
		for line := range bytes.Lines(printed.Bytes()) {
			types = append(types, "`"+string(must(events.DecodeEvent(line)).Type)+"`")
		}
		if got := strings.Join(types, ", "); got != recipe[2] {
			t.Errorf("%sgives %s, not %s", recipe[1], got, recipe[2])
		}
	}
}
