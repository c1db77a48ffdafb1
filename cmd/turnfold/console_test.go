package main

import "testing"

func TestAConsoleLinkNamesAHostThatCanBeReached(t *testing.T) {
	for listens, want := range map[string]string{
		"http://127.0.0.1:8480": "http://127.0.0.1:8480",
		"https://[::]:8480":     "https://chat.example:8480",
		"http://0.0.0.0:8480":   "http://chat.example:8480",
		"":                      "",
	} {
		if got := reachable(listens, "nats://chat.example:4222"); got != want {
			t.Errorf("%q became %q, want %q", listens, got, want)
		}
	}
}
