// Package killtest gives a test the files that a kill would leave, without ending its own process.
package killtest

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"
)

const patience = time.Minute

// Copy returns a copy of a folder that is in use, as it was at one moment. A plain copy
// could have one stream from before a commit and another from after it, which no kill leaves.
func Copy(t *testing.T, dir string) string {
	t.Helper()
	from := os.DirFS(dir)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		to, before := t.TempDir(), listing(from)
		if os.CopyFS(to, from) == nil && listing(from) == before {
			return to
		}
	}
	t.Fatal(dir, "never stood still for a copy")
	return ""
}

func listing(folder fs.FS) string {
	var list strings.Builder
	_ = fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, _ error) error { // a file that vanishes changes the list
		if info, err := fs.Stat(folder, path); err == nil {
			fmt.Fprintln(&list, path, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return list.String()
}
