package bot

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/throng-go/throng/internal/expect"
)

func TestThrottledConn_NeverExceedsItsRate(t *testing.T) {
	near, far := net.Pipe()
	go func() {
		_, _ = far.Write(make([]byte, 3000))
		_ = far.Close()
	}()
	start := time.Now()
	size, err := io.Copy(io.Discard, &throttledConn{near, 10_000})
	expect.NoError(t, err)
	expect.True(t, size == 3000 && time.Since(start) >= 300*time.Millisecond, "%d bytes came in %v", size, time.Since(start))
}
