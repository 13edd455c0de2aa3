//go:build !(linux && (amd64 || arm64))

package quick

import (
	"io"
	"net"
)

// AddToPoller returns socket unchanged, because this system has no epoll.
func AddToPoller(socket net.Conn) io.ReadWriteCloser { return socket }
