package identity

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Pseudonym returns a user id as prompts and logs may show it: unchanged, unless
// it holds an email address or a phone number, as in "whatsapp:+62812345678".
// The hash is short on purpose, so that many addresses share each pseudonym.
func Pseudonym(userID string) string {
	if !strings.Contains(userID, "@") && !strings.Contains(userID, "%40") && !holdsPhoneNumber(userID) {
		return userID
	}
	sum := sha256.Sum256([]byte("turnfold pseudonym\x00" + userID))
	return "user-" + hex.EncodeToString(sum[:4])
}

func holdsPhoneNumber(id string) bool {
	if len(id) == 36 && id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-' {
		return false // a UUID
	}
	digits := 0
	for i := 0; i <= len(id); i++ {
		switch {
		case i < len(id) && '0' <= id[i] && id[i] <= '9':
			digits++
		case i < len(id) && strings.IndexByte(" -.()", id[i]) >= 0:
		case 8 <= digits && digits <= 18: // E.164 allows 15; an extension or an identity card adds a few
			return true
		default:
			digits = 0
		}
	}
	return false
}
