package eval

import "github.com/turnfold/turnfold/processor/internal/runners/embedder"

// OpenEmbedder opens the embedder that the settings name.
var OpenEmbedder = embedder.Open
