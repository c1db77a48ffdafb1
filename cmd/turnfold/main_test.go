package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// TestMain lets the test binary stand in for the program, through a link of its name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "turnfold" {
		main()
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// runCaptured runs a command line and returns what it printed, then its error. The test must not be parallel.
func runCaptured(t *testing.T, args ...string) (printed string, code int) {
	t.Helper()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	if err != nil {
		t.Fatal(err)
	}
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = screen, screen
	failure := execute(args)
	os.Stdout, os.Stderr = stdout, stderr
	text, err := os.ReadFile(screen.Name())
	if err := errors.Join(err, screen.Close()); err != nil {
		t.Fatal(err)
	}
	if failure == nil {
		return string(text), 0
	}
	if exit, ok := errors.AsType[*exitError](failure); ok {
		return string(text) + failure.Error(), exit.code
	}
	return string(text) + failure.Error(), exitFailed
}
