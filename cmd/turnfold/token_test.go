package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/turnfold/turnfold/processor/admin"
)

func TestTokenPrintsOnlyASignedToken(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TURNFOLD_DIR", dir)
	for line, want := range map[string]struct {
		ttl    time.Duration
		claims []string
	}{
		"token --user auth0|a.b --role customer --locale en":                      {time.Hour, []string{`"sub":"auth0|a.b"`, `"customer"`, `"locale":"en"`}},
		"token --scope channel --scope turnfold:ops --role a --role b --ttl 720h": {720 * time.Hour, []string{`"turnfold:channel turnfold:ops"`, `["a","b"]`}},
	} {
		printed, code := runCaptured(t, strings.Fields(line)...)
		text, parser := strings.TrimSuffix(printed, "\n"), jwt.NewParser()
		token, err := parser.Parse(text, func(*jwt.Token) (any, error) { return admin.ExistingSigningKey(dir) })
		if code != 0 || err != nil {
			t.Fatalf("%s exits %d and prints %q: %v", line, code, printed, err)
		}
		payload := string(must(parser.DecodeSegment(strings.Split(text, ".")[1])))
		lacks := func(claim string) bool { return !strings.Contains(payload, claim) }
		if left := time.Until(must(token.Claims.GetExpirationTime()).Time); (left-want.ttl).Abs() > time.Minute || slices.ContainsFunc(want.claims, lacks) {
			t.Errorf("%s gives %s, good for %v", line, payload, left)
		}
	}
}

func TestTokenRefusesBadFlagsAndMakesNoKey(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TURNFOLD_DIR", dir)
	for line, want := range map[string]string{
		"token":                                    "either --user",
		"token --user ayu --scope ops":             "either --user",
		"token --scope admin":                      "--scope must be",
		"token --scope ops --locale id":            "--locale goes with --user",
		"token --user ayu --ttl 0s":                "--ttl must be above zero",
		"token --user " + strings.Repeat("a", 257): "at most 256 bytes",
	} {
		if printed, code := runCaptured(t, strings.Fields(line)...); code != exitCannotRun || !strings.Contains(printed, want) {
			t.Errorf("%s exits %d and prints %q", line, code, printed)
		}
	}
	if made := must(os.ReadDir(dir)); len(made) > 0 {
		t.Errorf("the folder holds %v", made)
	}
}
