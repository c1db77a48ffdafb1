package admin

import "github.com/turnfold/turnfold/processor/internal/runners/importer"

var (
	// Import sends the conversations of a file.
	Import = importer.Import
	// ErrUnknownFormat means that nothing in the file is a conversation.
	ErrUnknownFormat = importer.ErrUnknownFormat
)

// The options and the result of [Import].
type (
	ImportOptions = importer.Options
	ImportReport  = importer.Report
)

// UnnamedPrefix starts the user id of an imported conversation that names no user.
const UnnamedPrefix = importer.UnnamedPrefix
