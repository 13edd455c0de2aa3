//go:build amd64 || arm64

package quick

import (
	"syscall"
	"unsafe"
)

// Write writes as much of data as the socket accepts without blocking, and returns that
// size.
func Write(fd int, data []byte) (int, error) {
	return transfer(syscall.SYS_SENDTO, fd, data, syscall.MSG_NOSIGNAL)
}

func read(fd int, buffer []byte) (int, error) { return transfer(syscall.SYS_RECVFROM, fd, buffer, 0) }

// transfer makes a non-blocking sendto or recvfrom call, which is most of a server's work.
// Those calls bypass the file layer that read and write go through, and a call that cannot
// block can use RawSyscall6, which skips the Go scheduler.
func transfer(call uintptr, fd int, data []byte, flags uintptr) (int, error) {
	size, _, errno := syscall.RawSyscall6(call, uintptr(fd),
		uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), flags|syscall.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(size), nil
}
