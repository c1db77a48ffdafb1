//go:build !unix

package keyfile

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do where a file inherits its folder's access list.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
