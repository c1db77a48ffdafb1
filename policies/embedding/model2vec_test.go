package embedding_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/embedding/embeddingtest"
)

var pieces = strings.Fields("[UNK] where is my order late will it rain tomorrow ##s ##ing cafe , $ 名 un ##order")

// folder holds a model in which each token has a dimension of its own.
func folder(t *testing.T, extra map[string]safetensors.TensorView) fstest.MapFS {
	var vocab []string
	identity := make([]float32, len(pieces)*len(pieces))
	for i, piece := range pieces {
		vocab = append(vocab, fmt.Sprintf("%q:%d", piece, i))
		identity[i*len(pieces)+i] = 1
	}
	tensors := map[string]safetensors.TensorView{"embeddings": tensor(t, safetensors.F32, identity, len(pieces), len(pieces))}
	for name, view := range extra {
		tensors[name] = view
	}
	file, err := safetensors.Serialize(tensors, nil)
	if err != nil {
		t.Fatal(err)
	}
	return fstest.MapFS{"model.safetensors": {Data: file}, "tokenizer.json": {Data: []byte("\uFEFF" + `{
		"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true},
		"pre_tokenizer": {"type": "BertPreTokenizer"},
		"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
			"vocab": {` + strings.Join(vocab, ",") + `}}}`)}}
}

func tensor(t *testing.T, kind safetensors.DType, values any, sizes ...int) safetensors.TensorView {
	var shape []uint64
	for _, size := range sizes {
		shape = append(shape, uint64(size))
	}
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		t.Fatal(err)
	}
	view, err := safetensors.NewTensorView(kind, shape, data)
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func load(t *testing.T, files fstest.MapFS) embedding.Local {
	model, err := embedding.LoadModel2Vec(files)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestModel2VecPassesTheSuite(t *testing.T) { embeddingtest.Run(t, load(t, folder(t, nil))) }

func TestWordPiece(t *testing.T) {
	model := load(t, folder(t, nil))
	for text, want := range map[string]string{
		"ORDERS\r\nraining":              "order rain ##s ##ing",
		"unorder":                        "un ##order",
		"Café,$my":                       "my cafe , $",
		"my名it":                          "my it 名",
		"or\u200Bder\x00":                "order",
		"orderx [UNK]":                   "",
		"my" + strings.Repeat("s", 99):   "",
		"late " + strings.Repeat("z", 9): "late",
	} {
		var got []string
		for i, value := range model.Vector(text) {
			if value != 0 {
				got = append(got, pieces[i])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestModel2VecWithSharedRowsAndWeights(t *testing.T) {
	mapping, weights := make([]int64, len(pieces)), slices.Repeat([]float64{3}, len(pieces))
	mapping[slices.Index(pieces, "rain")], weights[slices.Index(pieces, "rain")] = 1, 4
	one := float16.Fromfloat32(1).Bits()
	model := load(t, folder(t, map[string]safetensors.TensorView{
		"embeddings": tensor(t, safetensors.F16, []uint16{one, 0, 0, one}, 2, 2),
		"mapping":    tensor(t, safetensors.I64, mapping, len(pieces)),
		"weights":    tensor(t, safetensors.F64, weights, len(pieces)),
	}))
	if got := model.Vector("late rain"); !slices.Equal(got, embedding.Vector{76, 102}) {
		t.Errorf("got %v", got)
	}
	if model.Model() == load(t, folder(t, nil)).Model() {
		t.Error("two models have one name")
	}
}

func TestModel2VecNamesWhatIsWrong(t *testing.T) {
	with := func(name string, view safetensors.TensorView) fstest.MapFS {
		return folder(t, map[string]safetensors.TensorView{name: view})
	}
	edited := func(name string, edit func(string) string) fstest.MapFS {
		files := folder(t, nil)
		files[name].Data = []byte(edit(string(files[name].Data)))
		return files
	}
	for want, files := range map[string]fstest.MapFS{
		"holds tokenizer.json": {},
		`"Unigram", not`:       edited("tokenizer.json", strings.NewReplacer("WordPiece", "Unigram").Replace),
		"not a Hugging Face":   edited("tokenizer.json", func(string) string { return "<html>" }),
		"Git LFS":              edited("model.safetensors", func(string) string { return "version https://git-lfs.github.com/spec/v1" }),
		"cut short":            edited("model.safetensors", func(s string) string { return s[:len(s)-9] }),
		"no matrix":            with("embeddings", tensor(t, safetensors.I8, []int8{1}, 1)),
		"from one model":       with("embeddings", tensor(t, safetensors.I8, []int8{1, 2}, 1, 2)),
		"is NaN":               with("weights", tensor(t, safetensors.F64, []float64{math.NaN()}, 1)),
		"names row 99":         with("mapping", tensor(t, safetensors.I32, slices.Repeat([]int32{99}, len(pieces)), len(pieces))),
	} {
		if _, err := embedding.LoadModel2Vec(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}
