package embedding_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/embedding/embeddingtest"
)

func similarity(a, b string) float64 {
	return embedding.Similarity(embedding.Builtin().Vector(a), embedding.Builtin().Vector(b))
}

func TestBuiltinPassesTheSuite(t *testing.T) { embeddingtest.Run(t, embedding.Builtin()) }

func TestBuiltinFindsTheMeaningAcrossLanguages(t *testing.T) {
	meanings := [][]string{
		{"my parcel has not arrived yet", "paketku blm nyampe min", "mi paquete no ha llegado", "mein Paket ist nicht angekommen", "我的包裹还没到"},
		{"I forgot my password", "lupa kata sandinya", "olvidé mi contraseña", "я забыл пароль", "パスワードを忘れました", "비밀번호를 잊어버렸어요"},
		{"will it rain tomorrow", "besok ujan gak cuacanya", "il y aura de la pluie demain", "هل هناك مطر غدا", "कल बारिश होगी", "พรุ่งนี้ฝนจะตกไหม"},
		{"I need a doctor", "mau berobat ke puskesmas", "preciso de um médico", "我需要看医生", "my kid is ill, is the clinic open"},
		{"how much is shipping", "ongkirnya brp kak", "what does delivery cost"},
	}
	for i, texts := range meanings {
		for _, text := range texts[1:] {
			for j, other := range meanings {
				if own, rival := similarity(text, texts[0]), similarity(text, other[0]); j != i && rival >= own {
					t.Errorf("%q: %.2f to %q, but %.2f to %q", text, own, texts[0], rival, other[0])
				}
			}
		}
	}
}

func TestBuiltinIgnoresHowAWordIsTyped(t *testing.T) {
	for _, pair := range [][2]string{
		{"sudah tidak bisa", "UDH gk bs"},
		{"café résumé", "cafe\u0301 resume"},
		{"don’t cancel", "\uFEFFdont\r\ncancel"},
		{"ＲＥＦＵＮＤ", "ref\u200Bund"},
		{"voucher", "vouchernya"},
		{"makasih", "makasihhhh"},
	} {
		if s := similarity(pair[0], pair[1]); s < 0.97 {
			t.Errorf("%q and %q: %.2f", pair[0], pair[1], s)
		}
	}
}

func TestBuiltinTellsUnknownCodesApart(t *testing.T) {
	if same, other := similarity("QX7PLM", "code qx7plm"), similarity("QX7PLM", "code HJ29KD"); same < other+0.2 {
		t.Errorf("same code %.2f, another code %.2f", same, other)
	}
}

func TestBuiltinSumDoesNotOverflow(t *testing.T) {
	if s := similarity("refund warranty", strings.Repeat("refund warranty ", 5000)); s < 0.98 {
		t.Errorf("similarity %.2f", s)
	}
}

func TestQuantize(t *testing.T) {
	if got := embedding.Quantize([]float32{3, -4, 0}); !slices.Equal(got, embedding.Vector{76, -102, 0}) {
		t.Errorf("got %v", got)
	}
	for _, values := range [][]float64{nil, {0, 0}, {1, math.NaN()}, {math.Inf(1)}} {
		if got := embedding.Quantize(values); got != nil {
			t.Errorf("%v gave %v", values, got)
		}
	}
}

func TestVectorIsOneByteString(t *testing.T) {
	want := embedding.Builtin().Vector("hello")
	data, err := cbor.Marshal(want)
	var got embedding.Vector
	if err != nil || cbor.Unmarshal(data, &got) != nil || !slices.Equal(got, want) || len(data) > len(want)+3 {
		t.Errorf("%d bytes, error %v, got %v", len(data), err, got)
	}
}

func FuzzBuiltin(f *testing.F) {
	f.Add("Pesanannya INV-20931 blm sampeee 名前 \xff ｱ’")
	f.Fuzz(func(t *testing.T, text string) {
		if v := embedding.Builtin().Vector(text); v != nil && embedding.Similarity(v, v) < 0.9 {
			t.Errorf("%q is not of unit length", text)
		}
	})
}

func BenchmarkBuiltin(b *testing.B) {
	for b.Loop() {
		embedding.Builtin().Vector("Halo kak, pesanan saya yang kemarin belum sampai juga, bisa tolong dicek paketnya sekarang ada di mana dan kapan dikirim?")
	}
}
