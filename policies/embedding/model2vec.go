package embedding

import (
	"errors"
	"io/fs"
)

// LoadModel2Vec reads a Model2Vec model with a WordPiece tokenizer from a folder.
func LoadModel2Vec(folder fs.FS) (Local, error) {
	return nil, errors.ErrUnsupported
}
