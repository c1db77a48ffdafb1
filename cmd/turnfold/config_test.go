package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestConfigCheck(t *testing.T) {
	for _, c := range []struct {
		flags, file string
		code        int
		want        string
	}{
		{"", "\uFEFFpersonas: {b: , a: }\r\n", 0, `is valid\npersonas: a, b\n$`},
		{"--config", "tools: {lost: {description: x}}", 0, `is valid\nwarning: .*lost`},
		{"--json", "conversation: {history: {maxTurns: 4}}", 0, `^\{"valid":true,"errors":\[\].*"step":2`},
		{"", "chanels: [a]\nprivacy: {redaction: none}", exitFailed, `:1: .*"channels"\n.*:2: privacy.redaction`},
		{"--json", "chanels: [a]", exitFailed, `^\{"valid":false,"errors":\["[^"]*:1: unknown key`},
		{"", "conversation: {window: {maxTokens: 100}}\npersonas: {long: {systemPrompt: " + strings.Repeat("word ", 200) + "}}", exitFailed, `long`},
	} {
		printed, code := runCaptured(t, append(strings.Fields("config check "+c.flags), tempFile(t, c.file))...)
		if code != c.code || !regexp.MustCompile(c.want).MatchString(printed) {
			t.Errorf("%q exits %d and prints:\n%s", c.file, code, printed)
		}
	}
}
