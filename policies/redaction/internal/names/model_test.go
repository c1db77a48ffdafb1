package names

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/turnfold/turnfold/policies/embedding"
)

func TestTheFileFitsTheModel(t *testing.T) {
	if got, want := len(modelFile), int(unsafe.Sizeof(Model{})); got != want {
		t.Fatalf("model.bin has %d bytes and Model %d: run ./train again", got, want)
	}
}

func TestTheEmbedderIsTheOneThatTheModelWasFittedOn(t *testing.T) {
	if got := embedding.Builtin().Model(); got != "builtin-3712c887" {
		t.Errorf("the built-in embedder is now %s: run ./train again, and put that name here", got)
	}
}

func TestSplit(t *testing.T) {
	var got []string
	for _, word := range Split("Mr.O'Neil's  Anne-Marie, 12 user.name a@b.co https://x.id/a run() 王\n\nok") {
		got = append(got, word.Text)
	}
	if got, want := strings.Join(got, " "), "Mr . O'Neil ' s Anne-Marie , 0 _ _ _ _ ( ) 王 \n ok"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
