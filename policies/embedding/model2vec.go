package embedding

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"
)

const (
	maxModelFileBytes = 2 << 30
	maxModelTokens    = 512 // Model2Vec reads no more of a text
)

type model2vec struct {
	name      string
	tokenizer *wordPiece
	width     int
	rows      []float32
	weights   []float32 // by token, if the model has them
	mapping   []float32 // from token to row, if tokens share rows
}

// LoadModel2Vec reads a Model2Vec model, the files tokenizer.json and model.safetensors, from a
// folder. The tokenizer must be WordPiece.
func LoadModel2Vec(folder fs.FS) (Local, error) {
	tokenizerFile, err := readModelFile(folder, "tokenizer.json")
	if err != nil {
		return nil, err
	}
	tensorFile, err := readModelFile(folder, "model.safetensors")
	if err != nil {
		return nil, err
	}
	m := &model2vec{name: fmt.Sprintf("model2vec-%016x", xxhash.Sum64(tokenizerFile)^xxhash.Sum64(tensorFile))}
	m.tokenizer, err = parseWordPiece(tokenizerFile)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	if err := m.readTensors(tensorFile); err != nil {
		return nil, fmt.Errorf("model.safetensors: %w", err)
	}
	return m, nil
}

func readModelFile(folder fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(folder, name)
	if err != nil {
		return nil, fmt.Errorf("a Model2Vec folder holds tokenizer.json and model.safetensors: %w", err)
	}
	if info.Size() > maxModelFileBytes {
		return nil, fmt.Errorf("%s is over 2 GiB: use a smaller model", name)
	}
	return fs.ReadFile(folder, name)
}

func (m *model2vec) readTensors(file []byte) error {
	tensors, err := safetensors.Deserialize(file)
	if err != nil {
		return fmt.Errorf("not a whole safetensors file (a Git LFS pointer, or a download that was cut short?): %w", err)
	}
	name := "embeddings"
	if _, ok := tensors.Tensor(name); !ok {
		name = "embedding.weight" // as Sentence Transformers saves it
	}
	table, ok := tensors.Tensor(name)
	if !ok || len(table.Shape()) != 2 || table.DataLen() == 0 {
		return errors.New(`no matrix named "embeddings": use a static Model2Vec model, not a transformer`)
	}
	m.width = int(table.Shape()[1])
	for name, into := range map[string]*[]float32{name: &m.rows, "weights": &m.weights, "mapping": &m.mapping} {
		if tensor, ok := tensors.Tensor(name); ok {
			*into, err = floatsOf(tensor)
			if err != nil {
				return fmt.Errorf("tensor %q: %w", name, err)
			}
		}
	}
	rows, tokens := len(m.rows)/m.width, m.tokenizer.size
	if m.mapping == nil && rows < tokens || m.mapping != nil && len(m.mapping) < tokens || m.weights != nil && len(m.weights) < tokens {
		return fmt.Errorf("it covers fewer than the tokenizer's %d tokens: take both files from one model", tokens)
	}
	for _, row := range m.mapping {
		if row < 0 || row >= float32(rows) {
			return fmt.Errorf(`tensor "mapping" names row %v of %d: download the model again`, row, rows)
		}
	}
	return nil
}

func floatsOf(tensor safetensors.TensorView) ([]float32, error) {
	order := binary.LittleEndian
	read := map[safetensors.DType]func([]byte) float32{
		safetensors.F64:  func(b []byte) float32 { return float32(math.Float64frombits(order.Uint64(b))) },
		safetensors.F32:  func(b []byte) float32 { return math.Float32frombits(order.Uint32(b)) },
		safetensors.F16:  func(b []byte) float32 { return float16.Frombits(order.Uint16(b)).Float32() },
		safetensors.BF16: func(b []byte) float32 { return math.Float32frombits(uint32(order.Uint16(b)) << 16) },
		safetensors.I64:  func(b []byte) float32 { return float32(int64(order.Uint64(b))) },
		safetensors.I32:  func(b []byte) float32 { return float32(int32(order.Uint32(b))) },
		safetensors.I8:   func(b []byte) float32 { return float32(int8(b[0])) },
	}[tensor.DType()]
	if read == nil {
		return nil, fmt.Errorf("type %v is not supported: save the model as float32, float16 or int8", tensor.DType())
	}
	data, size := tensor.Data(), int(tensor.DType().Size())
	values := make([]float32, len(data)/size)
	for i := range values {
		values[i] = read(data[i*size:])
		if v := float64(values[i]); math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("value %d is %v: download the model again", i, v)
		}
	}
	return values, nil
}

func (m *model2vec) Model() string { return m.name }

func (m *model2vec) Embed(ctx context.Context, texts []string) ([]Vector, error) {
	return embedAll(ctx, m, texts)
}

func (m *model2vec) Vector(text string) Vector {
	sum := make([]float32, m.width)
	tokens := slices.DeleteFunc(m.tokenizer.encode(head(text)), func(id int) bool { return id == m.tokenizer.unknown })
	for _, token := range tokens[:min(len(tokens), maxModelTokens)] {
		row, weight := token, float32(1)
		if m.mapping != nil {
			row = int(m.mapping[token])
		}
		if m.weights != nil {
			weight = m.weights[token]
		}
		for i, v := range m.rows[row*m.width:][:m.width] {
			sum[i] += float32(v * weight)
		}
	}
	return Quantize(sum)
}
