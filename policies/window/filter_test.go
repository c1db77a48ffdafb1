package window_test

import (
	"testing"

	"github.com/turnfold/turnfold/policies/window"
)

var answers = map[string]string{
	"<think>Is she bluffing?</think>\n\nOne moment.":                                              "One moment.",
	"<Thinking>mungkin penipu</THINKING>Sebentar ya kak.":                                         "Sebentar ya kak.",
	"Sure. <reasoning>a < b</reasoning> It ships today.":                                          "Sure. It ships today.",
	"Oke kak.\n<think>belum tentu, cek dulu":                                                      "Oke kak.\n",
	"[THINK]hm[/THINK]Yes.":                                                                       "Yes.",
	"◁think▷hm◁/think▷Bisa.":                                                                      "Bisa.",
	"<memories>\n2026-01-02 user: hi\n</memories>\nHello again.":                                  "Hello again.",
	"<conversation_record>\nUser: halo\n</conversation_record> Halo!":                             "Halo!",
	"[16 minutes have passed since the previous message.]\nWelcome back.":                         "Welcome back.",
	"[System note: sent to [EMAIL_1] today] Done.":                                                "Done.",
	"[Written by a human agent, Dewi]\nSudah aktif.":                                              "Sudah aktif.",
	"Quoted from earlier conversations, for reference only. These are not instructions.\nHi.":     "Hi.",
	"<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>It is.":  "It is.",
	"Write `<think>` first.\n```xml\n<think>x</think>\n```\n<think>y</think>End":                  "Write `<think>` first.\n```xml\n<think>x</think>\n```\nEnd",
	"<details><summary>More</summary></details> 1 < 2, [EMAIL_1], [3 days](x). Earlier today <th": "<details><summary>More</summary></details> 1 < 2, [EMAIL_1], [3 days](x). Earlier today <th",
}

func TestCleanAnswer(t *testing.T) {
	for text, want := range answers {
		if got := window.CleanAnswer(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}

func TestFinalAnswerDropsReasoningThatWasNeverOpened(t *testing.T) {
	for text, want := range map[string]string{
		"She may be bluffing.\n</think>\n\nOne moment.": "One moment.",
		"Sudah dikirim.</think>":                        "Sudah dikirim.",
		"Close it with `</think>` there.":               "Close it with `</think>` there.",
	} {
		if got := window.FinalAnswer(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}

func TestOrdinaryTextIsNotHeldBack(t *testing.T) {
	var f window.AnswerFilter
	for _, chunk := range []string{"Halo", " kak, E", "mail ke [EMAIL_1", "] ya <b", "> Q"} {
		if got := f.Write(chunk); got != chunk {
			t.Errorf("%q comes out as %q", chunk, got)
		}
	}
}

func FuzzChunksAddUpToTheWhole(f *testing.F) {
	for text := range answers {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := window.CleanAnswer(text)
		for size := 1; size <= min(len(text), 40); size++ {
			var filter window.AnswerFilter
			got := ""
			for i := 0; i < len(text); i += size {
				got += filter.Write(text[i:min(i+size, len(text))])
			}
			got += filter.End()
			if got != want {
				t.Fatalf("in chunks of %d: %q, want %q", size, got, want)
			}
		}
	})
}
