//go:build unix && !(linux && (amd64 || arm64))

package quick

import "syscall"

// Write relies on Go having made the socket non-blocking.
func Write(fd int, data []byte) (int, error) {
	written, err := syscall.Write(fd, data)
	return max(written, 0), err
}
