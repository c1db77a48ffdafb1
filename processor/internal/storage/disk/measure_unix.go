//go:build linux || darwin || freebsd

package disk

import "syscall"

// Measure returns the space of the file system that holds dir.
func Measure(dir string) (Space, error) {
	var fs syscall.Statfs_t
	err := syscall.Statfs(dir, &fs)
	return Space{Free: uint64(max(fs.Bavail, 0)) * uint64(fs.Bsize), Total: fs.Blocks * uint64(fs.Bsize)}, err //nolint:unconvert // the types differ between systems
}
