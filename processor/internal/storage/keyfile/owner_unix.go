//go:build unix

package keyfile

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(file *os.File, like fs.FileInfo) error {
	owner := like.Sys().(*syscall.Stat_t)
	return file.Chown(int(owner.Uid), int(owner.Gid))
}
