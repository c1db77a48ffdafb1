package main

import "testing"

func TestRunExitCodes(t *testing.T) {
	quiet := tempFile(t, `{"type":"task","userId":"ayu","plan":"Wait."}`)
	for name, c := range map[string]struct {
		args []string
		want int
	}{
		"clean":           {[]string{"run", quiet}, 0},
		"a bad line":      {[]string{"run", tempFile(t, "oops")}, exitFailed},
		"no file":         {[]string{"run", quiet + ".missing"}, exitCannotRun},
		"a tiny budget":   {[]string{"run", "--config", tempFile(t, "conversation: {window: {maxTokens: 20}}"), quiet}, exitCannotRun},
		"an unknown key":  {[]string{"run", "--config", tempFile(t, "conversations: {}"), quiet}, exitCannotRun},
		"a folder to run": {[]string{"run", t.TempDir()}, exitCannotRun},
	} {
		if printed, got := runCaptured(t, c.args...); got != c.want {
			t.Errorf("%s: exit code %d (%v), want %d", name, got, printed, c.want)
		}
	}
}
