package ops_test

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

func (s *site) masterFile() string { return filepath.Join(s.options.Dir, "keys", "master.key") }

// join starts a second instance and waits until the first knows of it.
func (s *site) join(dir string) (leave func()) {
	options := s.options
	options.Dir = dir
	second := must(processor.Start(s.t.Context(), options))
	s.await("two instances", func() bool {
		known := s.operator
		for _, known.Instance = range s.status().Instances {
			if len(must(ops.GetStatus.Call(s.t.Context(), known, ops.StatusRequest{}, nil)).Instances) < 2 {
				return false
			}
		}
		return true
	})
	return func() { check(second.Close()) }
}

func TestRotationUnderLoadLeavesNothingOnTheOldKey(t *testing.T) {
	t.Parallel()
	const crowd = 1200
	s := outside(t, "conversation: {topicSwitch: {detection: off}}")
	window := s.say("ayu", "", "Write to ayu@example.com")
	s.crowd(crowd, 1)
	leave := s.join(s.options.Dir)
	old, oldID := string(must(os.ReadFile(s.masterFile()))), s.status().MasterKey

	stop := s.busy()
	r := must(ops.Rotate(t.Context(), s.operator, s.options.Dir, ops.RetireOldKey))
	stop()
	if r.Rewrapped <= crowd || r.Resumed || !slices.Equal(r.OldKeys, []string{oldID}) || s.status().MasterKey != r.Key {
		t.Errorf("%+v", r)
	}
	if now := string(must(os.ReadFile(s.masterFile()))); strings.Contains(now, old) || string(must(os.ReadFile(r.OldKeysIn[0]))) != old {
		t.Error("the old key did not move to its own file")
	}

	leave()
	s.stop()
	s.start()
	s.wantVerified()
	if reply := s.answer(window, "To [EMAIL_1]"); reply.Content != "To ayu@example.com" {
		t.Errorf("got %+v", reply)
	}
}

func TestRotationWaitsForAnInstanceThatLacksTheKeyAndResumes(t *testing.T) {
	t.Parallel()
	s := outside(t, "")
	s.crowd(20, 1)
	elsewhere := t.TempDir()
	check(os.CopyFS(filepath.Join(elsewhere, "keys"), os.DirFS(filepath.Dir(s.masterFile()))))
	defer s.join(elsewhere)()
	before := s.status().MasterKey

	_, err := ops.Rotate(t.Context(), s.operator, s.options.Dir, ops.DestroyOldKey)
	s.wantError(err, "does not have the new master key")
	both := must(os.ReadFile(s.masterFile()))
	if s.status().MasterKey != before || len(strings.Fields(string(both))) != 2 {
		t.Fatal("the rotation went on without the other instance")
	}

	check(os.WriteFile(filepath.Join(elsewhere, "keys", "master.key"), both, 0o600))
	r := must(ops.Rotate(t.Context(), s.operator, s.options.Dir, ops.DestroyOldKey))
	if !r.Resumed || r.Rewrapped != 20 || r.OldKeysIn != nil || string(must(os.ReadFile(s.masterFile()))) != strings.Fields(string(both))[0]+"\n" {
		t.Errorf("%+v", r)
	}
	s.wantVerified()
}

func TestRotationRefusesAnotherInstallationsFolder(t *testing.T) {
	t.Parallel()
	s, other := embedded(t, ""), t.TempDir()
	_, err := ops.Rotate(t.Context(), s.operator, other, ops.RetireOldKey)
	s.wantError(err, "cannot find the master key")
	must(keyfile.Open(other))
	_, err = ops.Rotate(t.Context(), s.operator, other, ops.RetireOldKey)
	s.wantError(err, "which is not here")
	if len(must(keyfile.Open(other)).Master) != 1 {
		t.Error("the other folder was changed")
	}
}

func TestRotationWithKeysInTheEnvironment(t *testing.T) {
	key := func(b string) string { return hex.EncodeToString([]byte(strings.Repeat(b, keyfile.Size))) }
	t.Setenv(keyfile.MasterVariable, key("a"))
	s := outside(t, "")
	s.say("ayu", "", "Hello")
	_, err := ops.Rotate(t.Context(), s.operator, s.options.Dir, ops.RetireOldKey)
	s.wantError(err, "NEW,OLD")

	t.Setenv(keyfile.MasterVariable, key("b")+","+key("a"))
	if r := must(ops.Rotate(t.Context(), s.operator, s.options.Dir, ops.RetireOldKey)); r.Rewrapped != 1 || r.OldKeysIn[0] != keyfile.MasterVariable {
		t.Errorf("%+v", r)
	}
	s.stop()
	t.Setenv(keyfile.MasterVariable, key("b"))
	s.start()
	s.wantVerified()
}
