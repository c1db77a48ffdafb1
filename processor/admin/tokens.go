package admin

import (
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

// Grant is what a token that [Mint] signs will allow.
type Grant = issuers.Grant

// MasterKeyVariable names the environment variable that replaces the master key's file.
const MasterKeyVariable = keyfile.MasterVariable

// The local signing key, and the tokens that it signs.
var (
	SigningKey         = keyfile.Signing
	ExistingSigningKey = keyfile.ExistingSigning
	Mint               = issuers.Mint
	RenewingToken      = issuers.Renewing
)
