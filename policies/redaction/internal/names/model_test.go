package names

import (
	"strings"
	"testing"
	"unsafe"
)

func TestTheFileFitsTheModel(t *testing.T) {
	if got, want := len(modelFile), int(unsafe.Sizeof(Model{})); got != want {
		t.Fatalf("model.bin has %d bytes and Model %d: run ./train again", got, want)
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
