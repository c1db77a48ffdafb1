package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRunExitCodes(t *testing.T) {
	write := func(content string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	quiet := write(`{"type":"task","userId":"ayu","plan":"Wait."}`)
	for name, c := range map[string]struct {
		args []string
		want int
	}{
		"clean":           {[]string{"run", quiet}, 0},
		"a bad line":      {[]string{"run", write("oops")}, exitFailed},
		"no file":         {[]string{"run", quiet + ".missing"}, exitCannotRun},
		"a tiny budget":   {[]string{"run", "--config", write("conversation: {window: {maxTokens: 20}}"), quiet}, exitCannotRun},
		"an unknown key":  {[]string{"run", "--config", write("conversations: {}"), quiet}, exitCannotRun},
		"a folder to run": {[]string{"run", t.TempDir()}, exitCannotRun},
	} {
		err, got := execute(c.args), 0
		if exit, ok := errors.AsType[*exitError](err); ok {
			got = exit.code
		}
		if got != c.want {
			t.Errorf("%s: exit code %d (%v), want %d", name, got, err, c.want)
		}
	}
}
